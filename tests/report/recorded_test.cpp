#include <fmt/format.h>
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

TEST_F(Recorded, SignaturesGiveEachOverloadARow) {
    must(R"(g++ -O2 -g "$SRC/tests/symbols/programs/overloads.cpp" -o overloads
            erecord -q -F 999 -- ./overloads
            ereport pack -o packed.ecap 2>/dev/null)");
    const std::string names =
        R"( --json | jq -r '.rows[].name | select(test("shop::"))' | LC_ALL=C sort)";
    EXPECT_EQ(must("ereport" + names), "shop::price\nshop::round<int>\nshop::tax\n");
    const std::string expected =
        "shop::price(char const*)\nshop::price(int)\nshop::round<int>(int)\n"
        "shop::tax (line 22)\nshop::tax (line 26)\n";
    EXPECT_EQ(must("ereport --signatures" + names), expected);
    EXPECT_EQ(must("rm overloads; ereport --signatures packed.ecap" + names), expected);
    EXPECT_EQ(must("ereport --signatures --focus 'shop::price(int)' packed.ecap" + names),
              "shop::price(int)\n");
}

TEST_F(Recorded, AForkedWorkerIsKnownByTheTitleThatItTook) {
    // The parent spins first, so that its own arguments are known by the fork.
    must(R"(cat > server.pl <<'END'
        sub spin { my $end = (times)[0] + shift; 1 until (times)[0] > $end }
        spin(0.3);
        if (fork) { wait } else { $0 = "server: worker"; spin(1.5) }
END)");
    must("erecord -q --args -- perl server.pl");
    EXPECT_EQ(must("ereport --by command --json | jq -r '.rows[:2][].name'"),
              "server: worker\nperl server.pl\n");
}

TEST_F(Recorded, SamplesTellTheirCpu) {
    // The last one, as CPU 0 could be a mistake for none.
    const std::string cpu =
        must("awk -F '[-,\\t]' '/^Cpus_allowed_list/ { printf $NF }' /proc/self/status");
    for (const char* options :
         {"--unwind kernel", "--unwind recorder", "--timeline", "--backend perf"}) {
        EXPECT_EQ(must(fmt::format("taskset -c {} erecord -q -F 999 {} -- stacks spin 100\n"
                                   "ereport --by cpu --json | jq -j '.rows[].cpu'",
                                   cpu, options)),
                  cpu)
            << options;
    }
}

TEST_F(Recorded, FlightDumpsOfTheSameSecondsCountThemOnce) {
    must(R"(mkdir dumps
        erecord -q --flight 5m -o dumps/f.ecap -- sh -c 'echo $$ > pid; exec stacks spin 600000' &
        recorder=$!
        await test -s pid
        spinner=$(<pid)
        has_dumps() { (($(find dumps -name '*.ecap' | wc -l) >= $1)); }
        for count in 1 2; do
            await has_spun $spinner $(($(cpu_ms $spinner) + 300))
            kill -USR1 $recorder
            await has_dumps $count
        done
        kill $spinner
        wait $recorder || true)");
    const std::string totals = " --json | jq -c '[.samples > 20, .samples, .taken, .duration_s]'";
    EXPECT_EQ(must("ereport info dumps" + totals),
              must("ereport info $(ls dumps/* | tail -1)" + totals));
    EXPECT_THAT(must("ereport info dumps" + totals), ::testing::StartsWith("[true,"));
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
