#include "tests/replay/case_file.h"
#include "tests/replay/cases_folder.h"
#include "tests/stages/stages_test.h"
#include "tests/support/recording.h"

namespace erecord {
namespace {

using test::kEnd;

// The parameter is where the stacks were walked. The recorded process is gone by now.
class Replay : public ::testing::TestWithParam<std::string> {
protected:
    void SetUp() override {
        REQUIRE(std::filesystem::exists(folder_of("python") / "case"),
                "the cases that Cases.AreRecordedForTheReplays leaves, as root");
    }

    static std::filesystem::path folder_of(const std::string& name) {
        return test::cases_folder() / (name + "_" + GetParam());
    }

    // Also checks that it gives the very stacks that the live recording did.
    test::Recording replay(const std::string& name, bool kernel_can_walk = true) {
        Case recorded;
        recorded.load(folder_of(name));
        const uint64_t end_ns = std::exchange(recorded.host.time_ns, recorded.start_ns);
        Pipeline pipeline({.start_ns = recorded.start_ns,
                           .process = {.pids = {recorded.pid}},
                           .stack = {.arch = Registry::built_in().find_arch(recorded.elf_machine),
                                     .max_depth = 2048}},
                          recorded.tape, recorded.tape, recorded.host, &kernel_);
        pipeline.take_up_targets();
        recorded.host.time_ns = end_ns;
        sandbox_.write("profile.ecap", CaptureMaker(pipeline).finish());
        interpreter_ = kernel_.plans[recorded.pid].interpreter;

        const std::string options = "--no-inline -s '" + folder_of(name).string() + "'";
        test::Recording replayed(sandbox_, "profile.ecap", options);
        EXPECT_EQ(replayed.stacks(),
                  test::Recording(sandbox_, folder_of(name) / "live.ecap", options).stacks());
        if (kernel_can_walk) {
            EXPECT_EQ(replayed.number("/unwound/kernel") > 0, GetParam() == "kernel");
        }
        return replayed;
    }

    test::Sandbox sandbox_;
    FakeKernel kernel_;
    std::string interpreter_;
};

TEST_P(Replay, OfNativeCode) {
    EXPECT_TRUE(replay("native").all(";spin$", test::kToMain + "run_spin;spin", 200));
    EXPECT_EQ(interpreter_, "");
}

TEST_P(Replay, OfGoThatCallsC) {
    EXPECT_TRUE(replay("go").all(
        ";c_leaf$", R"(^[^;]+;runtime\.goexit;runtime\.main;main\.main;.*;runtime\.asmcgocall;)",
        100));
}

TEST_P(Replay, OfJava) {
    EXPECT_TRUE(
        replay("java", false)
            .all(
                R"(;Storms\.fail;Probe\.spin)",
                R"(;call_stub;Storms\.main;Probe\.repeat;Storms\.recover;Storms\.passLocked;Storms\.pass;Storms\.fail;Probe\.spin)",
                50));
}

TEST_P(Replay, OfNode) {
    EXPECT_TRUE(
        replay("node", false)
            .all(";twoLines;leaf;spin", "^[^;]+;_start;.*;repeat;round;twoLines;leaf;spin", 20));
}

TEST_P(Replay, OfPython) {
    EXPECT_TRUE(replay("python").all(";inner" + kEnd,
                                     "^[^;]+;_start;.*;<module>;outer;.+;inner" + kEnd, 200));
    EXPECT_EQ(interpreter_, "python");
}

TEST_P(Replay, OfRuby) {
    EXPECT_TRUE(replay("ruby").all(
        ";Object#inner" + kEnd,
        ";<main>;Object#outer;Array#each;(.*;)?rb_ary_each;.*;block in Object#outer;Object#inner" +
            kEnd,
        200));
    EXPECT_EQ(interpreter_, "ruby");
}

TEST_P(Replay, OfPerl) {
    EXPECT_TRUE(replay("perl").all(
        ";main::inner" + kEnd,
        ";<main>;main::outer;List::Util::first;.+;main::__ANON__;main::inner" + kEnd, 200));
    EXPECT_EQ(interpreter_, "perl");
}

TEST_P(Replay, OfPhp) {
    EXPECT_TRUE(replay("php").all(
        ";inner" + kEnd, R"(^[^;]+;_start;.*;\{main\};outer;array_map;.+;inner)" + kEnd, 200));
    EXPECT_EQ(interpreter_, "php");
}

FOR_EACH(Replay, "recorder", "kernel");

}  // namespace
}  // namespace erecord
