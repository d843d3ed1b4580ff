// Stacks of code that leaves frames without returning, or that runs on a stack of its own making.
#include <fmt/format.h>

#include "tests/record/unwinding.h"

namespace test {
namespace {

class Jumps : public WalkTest {
protected:
    // The moments that matter are a few instructions long, so this samples as often as perf can.
    Recording watch(const std::string& command) const {
        return record(fmt::format("erecord -F {} {} -- {}", GetParam() == "perf" ? 1999 : 7999,
                                  way(), command));
    }

    // Only `path` leads from main to `function`. A stack that is cut must keep its leaf end.
    static void expect_only(const Recording& recording, const std::string& function,
                            const std::vector<std::string>& path, double whole_share) {
        std::string whole = kToMain;
        std::string part;
        for (const std::string& frames : path) {
            whole += frames;
            part = fmt::format("({}{})?", part, frames);
        }
        const std::string selection = ";" + function;
        EXPECT_TRUE(
            recording.all(selection, fmt::format("({}|{}{}){}", whole, kCut, part, function), 30));
        EXPECT_GE(recording.count(whole + function), whole_share * recording.count(selection))
            << recording.show(kCut);
    }

    void expect_true_throwers(const std::string& program, double whole_share) const {
        const Recording recording = watch(program + " throw 500");
        const std::vector<std::string> path = {"run_throw;", "catches;", "passes_on;",
                                               "cleans_up;"};
        expect_only(recording, "_Unwind_Resume" + kEnd, path, whole_share);
        std::vector<std::string> further = path;
        further.insert(further.end(), {"throws;", "__cxa_throw;"});
        expect_only(recording, "_Unwind_RaiseException" + kEnd, further, whole_share);
        expect_way(recording, ";_Unwind_");
    }
};

TEST_P(Jumps, AnExceptionKeepsItsThrowerWhileTheHandlerIsInstalled) {
    expect_true_throwers("jumps", 0.96);
}

TEST_P(Jumps, SoDoesOneInAStaticProgram) {
    expect_true_throwers("jumps_static", 0.96);
}

// The runtime overwrites the thrower's frame pointer.
TEST_P(Jumps, AnExceptionSkipsNoFrameThatRestsOnAFramePointer) {
    expect_true_throwers("jumps_framed", 0.8);
}

TEST_P(Jumps, AThreadThatExitsKeepsItsFrames) {
    const Recording recording = watch("jumps exit 600");
    const std::string root = "^jumps;[^;[]+;[^;]+;thread_main;(descends;)+";
    EXPECT_TRUE(recording.all(
        ";_Unwind_Resume",
        "(" + root + "|" + kCut + "(([^;]+;)?thread_main;)?(descends;)*)_Unwind_Resume", 50));
    EXPECT_GE(recording.count(root + "_Unwind_Resume"), 0.9 * recording.count(";_Unwind_Resume"));
}

const std::string kLongjmp = "_*(libc_)?(sig)?longjmp";

TEST_P(Jumps, LongjmpKeepsItsCallerUntilItLeaves) {
    const Recording recording = watch("jumps longjmp 500");
    expect_only(recording, kLongjmp, {"run_longjmp;lands;passes_on;cleans_up;leaps;"}, 0.8);
}

// Perf copies one stack.
TEST_P(Jumps, SiglongjmpLeavesAHandlerOnItsOwnStack) {
    expect_only(watch("jumps handler 500"), kLongjmp,
                {"run_handler;lands;passes_on;cleans_up;raises;[^;]*raise;", "[^;]+;", "[^;]+;",
                 "on_signal;leaps;"},
                GetParam() == "perf" ? 0 : 0.9);
}

FOR_EACH(Jumps, "recorder", "kernel", "perf");

class Fibers : public WalkTest {};

const std::string kFiberRoot = "^fibers[^;]*;(__start_?context|libc[^;]*)";

TEST_P(Fibers, EndAtTheRootOfMakecontext) {
    for (const std::string program : {"fibers", "fibers_static"}) {
        EXPECT_TRUE(walk("-- " + program + " context 300 1")
                        .all(kInSpin, kFiberRoot + ";fiber;spin", kMostSamples));
    }
}

TEST_P(Fibers, EndAtTheRootOfBoostContext) {
    REQUIRE(run("fibers boost 0").status == 0, "libboost_context");
    EXPECT_TRUE(walk("-- fibers boost 300 1")
                    .all(kInSpin, "^fibers;make_fcontext;fiber;spin", kMostSamples));
}

TEST_P(Fibers, EndAtAZeroThatWasPlantedAsAReturnAddress) {
    EXPECT_TRUE(
        walk_either_way("-- fibers zero 300").all(kInSpin, "^fibers;fiber;spin", kMostSamples));
    // Perf does not tell a stack in the heap from the thread's own.
    if (GetParam() != "perf") {
        EXPECT_TRUE(walk_either_way("-- fibers zero 300 1")
                        .all(kInSpin, "^fibers;fiber;spin", kMostSamples));
    }
}

TEST_P(Fibers, AZeroThatOverwroteAReturnAddressIsNoRoot) {
    for (const std::string mode :
         {"damaged 100", "damaged_fiber 100", "wiped 100", "wiped 100 1"}) {
        EXPECT_TRUE(walk_either_way("-- fibers " + mode).all(kInSpin, kCut + "overflow;spin", 50))
            << mode;
    }
}

TEST_P(Fibers, AZeroAtTheEndOfAPageIsNoRootWhileCallersLieAboveIt) {
    for (const std::string on_own_stack : {"0", "1"}) {
        EXPECT_TRUE(walk_either_way("-- fibers false_root 100 " + on_own_stack)
                        .all(kInSpin, kCut + "fiber;spin", 50));
    }
}

TEST_P(Fibers, ShowOnlyStacksThatCanExistWhileTheySwitch) {
    const Recording recording = walk("-- fibers switching 1000", "(swap|set)context");
    const std::string whole = fmt::format(
        "({0}run_switching;|{1};yields_once;)_*swapcontext|{1};_*setcontext", kToMain, kFiberRoot);
    const std::string switching = ";_*(swap|set)context(;|$)";
    EXPECT_TRUE(recording.all(switching, whole + "|" + kCut + "_*(swap|set)context", 300));
    EXPECT_GE(recording.count(whole), 0.85 * recording.count(switching)) << recording.show(kCut);
    EXPECT_GE(recording.count(kFiberRoot + ";_*setcontext"), 20) << recording.show();
}

FOR_EACH(Fibers, "recorder", "kernel", "perf");

}  // namespace
}  // namespace test
