#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cstdlib>

#include "tests/support/recording.h"

namespace test {
namespace {

using ::testing::HasSubstr;
using Recorded = RecorderTest;

// Debian's Go is older than profile-guided optimization.
std::filesystem::path recent_go() {
    const char* cache = std::getenv("XDG_CACHE_HOME");
    const char* home = std::getenv("HOME");
    return (cache ? cache : std::filesystem::path(home ? home : "") / ".cache") /
           "erecord-dev/go/1.26/go";
}

TEST_F(Recorded, AFunctionMadeAFifthSlowerTopsTheDiffAndARerunShowsNothing) {
    // All three run at once, so that whatever else the machine does slows them alike.
    must(R"(
        for percent in 100 120; do
            gcc -O2 -g -DPERCENT=$percent "$SRC/tests/report/steps.c" -o steps$percent
        done
        jobs=()
        for run in before:100 again:100 after:120; do
            erecord -q -F 999 -o ${run%:*}.ecap -- ./steps${run#*:} 25000 &
            jobs+=($!)
        done
        for job in "${jobs[@]}"; do wait $job; done)");
    EXPECT_THAT(must("ereport diff before.ecap after.ecap | sed -n 6p"),
                ::testing::ContainsRegex(" grew +tuned "))
        << must("ereport diff before.ecap after.ecap");
    EXPECT_THAT(must("ereport diff before.ecap again.ecap"),
                HasSubstr("no change beyond sampling noise"));
}

TEST_F(Recorded, GoInlinesAHotCallGivenOurPprof) {
    const std::filesystem::path go = recent_go();
    REQUIRE(std::filesystem::exists(go), "a recent Go: scripts/fetch-go-toolchains.sh 1.26");
    must(R"(cp "$SRC/tests/report/hot_call.go" .)");
    const std::string build = fmt::format(
        "CGO_ENABLED=0 GOTOOLCHAIN=local GOPROXY=off GOCACHE=\"$BUILD/go-cache\" GOROOT='{0}' "
        "'{0}/bin/go' build -gcflags=-m 2>&1 ",
        go.string());
    EXPECT_THAT(must(build + "hot_call.go"),
                ::testing::AllOf(HasSubstr("inlining call to step"),
                                 ::testing::Not(HasSubstr("inlining call to mix"))));
    must("erecord -q -F 999 -- ./hot_call; ereport pprof -o hot.pgo");
    EXPECT_THAT(must(build + "-pgo=hot.pgo hot_call.go"), HasSubstr("inlining call to mix"));
}

}  // namespace
}  // namespace test
