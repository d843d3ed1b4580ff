#include <fmt/format.h>

#include "tests/support/recording.h"
#include "tests/symbols/fixture.h"
#include "tests/symbols/jit_capture.h"

namespace test {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

// In profile.ecap, pid 7 has 3 samples at 0x1010 and 2 at 0x1110.
class GivenMap : public SymbolsTest {
protected:
    static inline const std::string kMap = "1000 100 first\n1100 100 second(int, int)\n";
    static inline const std::string kNamed = "app;first 3\napp;second(int, int) 2\n";
    static inline const std::string kUnnamed = "app;[jit:7]+0x1010 3\napp;[jit:7]+0x1110 2\n";

    static SyntheticCapture capture_of_pid_7(uint64_t recording_id = 1, uint64_t base = 0x1000) {
        SyntheticCapture capture(100, recording_id);
        capture.origin.set_target("pid 7");
        add_jit_samples(capture, {.pid = 7}, base + 0x10, 3);
        add_jit_samples(capture, {.pid = 7}, base + 0x110, 2);
        return capture;
    }

    void SetUp() override {
        SymbolsTest::SetUp();
        save(capture_of_pid_7());
        sandbox_.write("perf-7.map", kMap);
    }

    void save(const SyntheticCapture& capture, const std::string& name = "profile.ecap") const {
        sandbox_.write(name, capture.bytes());
    }

    Outcome with_map(const std::string& text) const {
        sandbox_.write("perf-7.map", text);
        return run("ereport folded -s perf-7.map");
    }

    void expect_unused(const std::string& arguments, const std::string& word) const {
        const Outcome outcome = run("ereport folded " + arguments);
        EXPECT_EQ(outcome.status, 0) << outcome;
        EXPECT_THAT(outcome.out, Not(ContainsRegex("first|second"))) << arguments;
        EXPECT_THAT(outcome.err, HasSubstr(word)) << arguments;
    }
};

TEST_F(GivenMap, NamesJitCodeAloneInAFolderOrInAnArchive) {
    EXPECT_EQ(must("ereport folded"), kUnnamed);
    must("mkdir maps; cp perf-7.map maps; tar czf maps.tgz maps");
    for (const std::string path : {"perf-7.map", "maps", "maps.tgz", "maps -s perf-7.map"}) {
        EXPECT_EQ(must("ereport folded --strict 2>&1 -s " + path), kNamed);
    }
    EXPECT_THAT(must("ereport info --json -s maps"),
                ContainsRegex(R"("symbols": "perf-map",\s*"symbol_file": "maps/perf-7.map")"));
    for (const std::string options : {"", "--redact"}) {
        EXPECT_EQ(must("ereport pack --strict -s maps " + options + " | ereport folded -"), kNamed);
    }
}

TEST_F(GivenMap, IsReadAsPeopleSaveIt) {
    const Outcome outcome = with_map(
        "\xef\xbb\xbf"
        "0x1000\t0x100 first \r\n\r\n1010 0 empty\r\n  1100 100 second(int, int)\r\n");
    EXPECT_EQ(outcome.out + outcome.err, kNamed);
    const Outcome flawed = with_map("start size name\n" + kMap);
    EXPECT_EQ(flawed.out, kNamed);
    EXPECT_THAT(flawed.err, HasSubstr("perf-7.map: line 1 is not START SIZE NAME"));
    EXPECT_THAT(with_map("1000 100 " + std::string(9000, 'x') + "\n1100 100 second\n").out,
                ContainsRegex("^app;second 2\napp;x+\\.\\.\\. 3\n$"));
    EXPECT_THAT(with_map("").err, HasSubstr("it has no entries"));
}

TEST_F(GivenMap, TakesNoNameFromACutLastLine) {
    const Outcome outcome = with_map("1000 100 first\n1100 100 seco");
    EXPECT_EQ(outcome.out, "app;[jit:7]+0x1110 2\napp;first 3\n");
    EXPECT_THAT(outcome.err, HasSubstr("its last line names nothing"));
}

TEST_F(GivenMap, LeavesReusedAddressesUnnamed) {
    EXPECT_EQ(with_map(kMap + kMap).out, kNamed);
    for (const std::string later : {"1100 100 other\n", "11f0 100 other\n", "1100 100 cut"}) {
        const Outcome outcome = with_map(kMap + later);
        EXPECT_EQ(outcome.out, "app;[jit:7]+0x1110 2\napp;first 3\n") << later;
        EXPECT_THAT(outcome.err, HasSubstr("several names for 1 of the sampled addresses"));
    }
    EXPECT_EQ(with_map("1180 10 earlier\n" + kMap).out, kNamed);
    EXPECT_EQ(must("mkdir b; echo 1000 200 other >b/perf-7.map; ereport folded -s perf-7.map -s b"),
              kUnnamed);
}

TEST_F(GivenMap, FillsOnlyWhatTheCaptureLacks) {
    SyntheticCapture capture;
    capture.origin.set_target("pid 7");
    add_jit_samples(capture, {.pid = 7}, 0x1010, 3, "[unknown JIT code]");
    add_jit_samples(capture, {.pid = 7}, 0x1110, 2, "carried");
    add_jit_samples(capture, {.pid = 7}, 0x1210, 1, "agreed");
    save(capture);
    const std::string expected = "app;agreed 1\napp;carried 2\napp;first 3\n";
    EXPECT_EQ(with_map(kMap + "1200 100 agreed\n").out, expected);
    EXPECT_EQ(must("ereport pack -s perf-7.map | ereport folded -"), expected);
    EXPECT_THAT(with_map("1200 100 agreed\n").err, HasSubstr("perf-7.map adds nothing"));
    sandbox_.write("perf-7.map", kMap + "1200 100 differs\n");
    expect_unused("-s perf-7.map", "the capture has other names for the code of pid 7");
}

TEST_F(GivenMap, NamesNoOtherProcess) {
    SyntheticCapture capture = capture_of_pid_7();
    add_jit_samples(capture, {.pid = 8, .comm = "child"}, 0x1010, 1);
    save(capture);
    EXPECT_EQ(with_map(kMap).out, kNamed + "child;[jit:8]+0x1010 1\n");
    must("cp perf-7.map perf-1.map; cp perf-7.map app.map");
    expect_unused("-s perf-1.map", "perf-1.map is not used: JIT code was sampled only in pid 7, 8");
    expect_unused("-s app.map", "call it perf-PID.map");
    must("mkdir saved; cp app.map 'saved/perf-7 (1).map'; echo 0 D __per_cpu_start >System.map");
    expect_unused("-s saved", "call it perf-PID.map");
    expect_unused("-s System.map", "System.map is not a linked ELF file");
    EXPECT_THAT(run("ereport symbols add perf-7.map").err, HasSubstr("perf-7.map is a perf map"));
    save(SyntheticCapture().add("main"));
    expect_unused("-s perf-7.map", "no JIT code was sampled");
}

TEST_F(GivenMap, NamesNoOtherRunOfThePid) {
    save(capture_of_pid_7(2, 0x5000), "elsewhere.ecap");
    expect_unused("elsewhere.ecap -s perf-7.map", "lists none of the sampled code of pid 7");
    EXPECT_THAT(must("ereport folded profile.ecap elsewhere.ecap -s perf-7.map"),
                HasSubstr("+0x5110 2\n" + kNamed));

    SyntheticCapture launched = capture_of_pid_7();
    launched.origin.set_target("command app");
    save(launched, "launched.ecap");
    must("touch -d 2001-01-01 perf-7.map");
    expect_unused("launched.ecap -s perf-7.map", "older than the recorded process 7");

    must("ereport pack --redact -o redacted.ecap; echo 0 100 first >perf-7.map");
    expect_unused("redacted.ecap -s perf-7.map", "a redacted capture has no addresses");
}

TEST_F(GivenMap, ThatFitsTwoProcessesNamesNeither) {
    const std::string word = "fits several processes that had pid 7";
    save(capture_of_pid_7(2), "again.ecap");
    EXPECT_EQ(must("ereport folded profile.ecap again.ecap -s perf-7.map"),
              "app;first 6\napp;second(int, int) 4\n");
    SyntheticCapture other = capture_of_pid_7(2);
    other.origin.set_host_name("other");
    save(other, "other.ecap");
    expect_unused("profile.ecap other.ecap -s perf-7.map", word);
    EXPECT_EQ(must("ereport folded profile.ecap other.ecap --host other -s perf-7.map"), kNamed);

    SyntheticCapture reused = capture_of_pid_7();
    add_jit_samples(reused.next_segment(), {.pid = 7, .comm = "later", .serial = 2}, 0x1010, 1);
    save(reused);
    expect_unused("-s perf-7.map", word);
    expect_unused("-s perf-7.map --comm later", word);
    const Outcome packing = run("ereport pack -s perf-7.map -o packed.ecap");
    EXPECT_EQ(packing.status, 1);
    EXPECT_THAT(packing.err, HasSubstr(word));
    EXPECT_FALSE(std::filesystem::exists(sandbox_.path("packed.ecap")));
}

using RecordedJit = RecorderTest;

TEST_F(RecordedJit, IsNamedFromAMapThatTheRecorderNeverSaw) {
    const Recording recording = record(R"sh(
        cc -O2 -fno-omit-frame-pointer -I$SRC -o tiny_jit $SRC/tests/runtimes/programs/tiny_jit.c
        erecord -F 999 -- bash -c 'echo $$ >pid; exec ./tiny_jit 300' >address
        mkdir maps; echo $(<address) b made >maps/perf-$(<pid).map)sh",
                                       "--no-inline -s maps");
    EXPECT_GT(recording.count(";main;made$"), 200) << recording.show();
    EXPECT_THAT(run("ereport").err,
                ContainsRegex("hint: tiny_jit made this code at run time.* /tmp/perf-[0-9]+.map"));
}

}  // namespace
}  // namespace test
