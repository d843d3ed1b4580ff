#include <gmock/gmock.h>

#include "tests/support/go_toolchains.h"
#include "tests/support/recording.h"

namespace test {
namespace {

using ::testing::HasSubstr;
using Recorded = RecorderTest;

TEST_F(Recorded, AFunctionMadeAFifthSlowerTopsTheDiffAndARerunShowsNothing) {
    // All three share one CPU, so that whatever else the machine does slows them alike. At this
    // rate chance is six deviations short of hiding the change.
    must(R"(
        for percent in 100 120; do
            gcc -O2 -g -DPERCENT=$percent "$SRC/tests/report/steps.c" -o steps$percent
        done
        cpu=$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)
        jobs=()
        for run in before:100 again:100 after:120; do
            erecord -q -F 1999 -o ${run%:*}.ecap -- taskset -c $cpu ./steps${run#*:} 25000 &
            jobs+=($!)
        done
        for job in "${jobs[@]}"; do wait $job; done)");
    EXPECT_THAT(must("ereport diff before.ecap after.ecap | sed -n 6p"),
                ::testing::ContainsRegex(" grew +tuned "))
        << must("ereport diff before.ecap after.ecap");
    EXPECT_THAT(must("ereport diff before.ecap again.ecap"),
                HasSubstr("no change beyond sampling noise"));
}

// Debian's Go is older than profile-guided optimization.
TEST_F(Recorded, GoInlinesAHotCallGivenOurPprof) {
    REQUIRE_RECENT_GO();
    must(R"(cp "$SRC/tests/report/hot_call.go" .)");
    const std::string build = "CGO_ENABLED=0 " + go_build(recent_go()) + "-gcflags=-m 2>&1 ";
    EXPECT_THAT(must(build + "hot_call.go"),
                ::testing::AllOf(HasSubstr("inlining call to step"),
                                 ::testing::Not(HasSubstr("inlining call to mix"))));
    must("erecord -q -F 999 -- ./hot_call; ereport pprof -o hot.pgo");
    EXPECT_THAT(must(build + "-pgo=hot.pgo hot_call.go"), HasSubstr("inlining call to mix"));
}

}  // namespace
}  // namespace test
