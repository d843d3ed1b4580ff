#include "tests/report/report_test.h"

namespace test {
namespace {

using ::testing::HasSubstr;

class Waits : public ReportTest {
protected:
    Waits() {
        SyntheticCapture capture;
        capture.add("main;work", 10).wait("main;nap;k:schedule", 3, 500'000'000, 2'000'000);
        // The second part of a wait that has been counted.
        capture.next_second().wait("main;nap;k:schedule", 0, 248'000'000, 0);
        save(capture.as({7, "other"}).wait("main;work", 5, 0, 250'000'000));
    }
};

TEST_F(Waits, TopAndFoldedWeighByMicrosecondsOnlyWhenAsked) {
    EXPECT_EQ(must("ereport folded --strict"), "app;main;work 10\n");
    EXPECT_EQ(must("ereport folded --off-cpu"),
              "app;main;nap;schedule 750000\nother;main;work 250000\n");
    EXPECT_THAT(words("ereport top --off-cpu"),
                ::testing::AllOf(HasSubstr("8 waits, 748 ms blocked, 252 ms runnable"),
                                 HasSubstr("\n0.0% 75.0% 750000 nap app\n")));
}

TEST_F(Waits, TheFiltersApply) {
    EXPECT_EQ(must("ereport folded --off-cpu --from 1 --focus nap"),
              "app;main;nap;schedule 248000\n");
    EXPECT_EQ(info(".waits", "--pid 7"), R"({"count":5,"blocked_s":0,"runnable_s":0.25})");
}

TEST_F(Waits, WithATimelineTheyAreCutWhereTheFiltersSay) {
    SyntheticCapture capture;
    capture.origin.set_has_timeline(true);
    // Blocked from 100 ms to 700 ms and runnable until 900 ms; then one wait of 4 ms, scaled by 8.
    capture.wait("nap", 1, 600'000'000, 200'000'000).wait("blink", 8, 32'000'000, 0);
    capture.chunk().mutable_waits()->add_time_ns_delta(900'000'000);
    capture.chunk().mutable_waits()->add_time_ns_delta(50'000'000);
    save(capture);
    const auto waits = [&](const std::string& filter) { return info("[.waits[]]", filter); };
    EXPECT_EQ(waits(""), "[9,0.632,0.2]");
    EXPECT_EQ(waits("--to 300ms"), "[1,0.2,0]");
    EXPECT_EQ(waits("--from 300ms --to 750ms"), "[0,0.4,0.05]");
    EXPECT_EQ(waits("--from 750ms --to 947ms"), "[8,0.008,0.15]");
    EXPECT_THAT(must("ereport --off-cpu --from 300ms --to 750ms"),
                HasSubstr("100.0% of stacks complete"));
}

TEST_F(Waits, TheirModulesCountAsMissing) {
    save(SyntheticCapture().wait("0x10", 1, 5'000'000, 0));
    EXPECT_THAT(must("ereport symbols missing"), HasSubstr("/nonexistent/app"));
    EXPECT_THAT(run("ereport --off-cpu").err, HasSubstr("holds 5.0 ms of waits (100.0%)"));
}

TEST_F(Waits, PprofHasSampleTypesForThem) {
    must("ereport pprof -o cpu.pb.gz; ereport pprof --off-cpu -o off.pb.gz");
    EXPECT_THAT(must("go tool pprof -top -unit=ms cpu.pb.gz"), HasSubstr("of 100ms total"));
    EXPECT_THAT(must("go tool pprof -top -unit=ms off.pb.gz"), HasSubstr("of 1000ms total"));
    EXPECT_THAT(must("go tool pprof -top -unit=ms -sample_index=runnable cpu.pb.gz"),
                HasSubstr("of 252ms total"));
    EXPECT_THAT(must("go tool pprof -top -sample_index=waits cpu.pb.gz"), HasSubstr("of 8 total"));
}

TEST_F(Waits, SqliteKeepsThemApartFromSamples) {
    EXPECT_EQ(must(R"(ereport sqlite -o x.db; sqlite3 x.db "PRAGMA foreign_key_check;
        SELECT sum(count) FROM samples;
        SELECT sum(count), sum(blocked_ns), sum(runnable_ns), module
        FROM waits JOIN stack_frames USING (stack_id) WHERE function = 'schedule'")"),
              "10\n3|748000000|2000000|[kernel]\n");
}

TEST_F(Waits, ACaptureWithoutThemSaysHowToGetThem) {
    save(shop());
    EXPECT_TRUE(fails("ereport --off-cpu", 1, "erecord --off-cpu"));
}

}  // namespace
}  // namespace test
