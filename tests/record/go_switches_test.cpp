#include "tests/record/unwinding.h"
#include "tests/support/go_toolchains.h"

namespace test {
namespace {

const std::string kToGoroutine = R"(^[^;]+;runtime\.goexit[^;]*;)";
const std::string kToGoMain = kToGoroutine + R"(runtime\.main;main\.main;)";
// The scheduler takes signals too, and the runtime's own goroutines grow.
const std::string kRuntimesOwn =
    R"(^[^;]+;runtime\.(mcall|mstart|morestack.*;runtime\.schedule)|)" + kToGoroutine +
    R"((runtime\.[^;]+;|main\.(main|grow);)+runtime\.)"
    R"((morestack|sigreturn))";

class GoSwitches : public WalkTest {
protected:
    // Nearly all samples that match `selection` must match `whole`. A few may say that they are
    // cut, as one is whose signal came while the thread was on its system stack.
    void expect_whole(const std::string& command, const std::string& selection,
                      const std::string& whole) const {
        SCOPED_TRACE(command);
        const Recording recording = attach(command, 400);
        EXPECT_TRUE(recording.all(selection, whole + "|" + kCut + "|" + kRuntimesOwn, 40));
        // Perf copies only the stack that the thread is on.
        if (GetParam() != "perf") {
            EXPECT_GE(recording.count(whole), 0.95 * recording.count(selection))
                << recording.show(kCut);
            expect_way(recording, selection);
        }
    }

    void expect_growth(const std::string& program) const {
        const std::string growing = R"(runtime\.morestack[^;]*;runtime\.newstack[^;]*;)"
                                    R"((runtime\.newstack;)?runtime\.copystack)";
        expect_whole(program + " grow", ";" + growing,
                     kToGoroutine + R"([^;]+;main\.onNewStack;(main\.climb;)+)" + growing);
    }

    void expect_clock(const std::string& program) const {
        expect_whole(program + " clock", R"(;(time\.now|runtime\.walltime)[^;]*;)",
                     kToGoMain + R"(main\.deepClock;(main\.climb;){71}main\.readClock;time\.Now;)");
    }

    void expect_signals(const std::string& program) const {
        expect_whole(program + " signal", R"(;runtime\.sigtramp|;syscall\.Tgkill)",
                     kToGoMain + R"(main\.interruptSelf;)");
    }

    void expect_callbacks(const std::string& program) const {
        expect_whole(program + " thread", "[._]goWork$",
                     "^[^;]+;[^;[]+;[^;]+;c_thread;goWork;crosscall2;runtime.cgocallback.*goWork$");
        expect_whole(program + " moved", ";c_work$",
                     kToGoroutine + R"([^;]+;main\.callC;[^;]+;runtime\.cgocall;)" +
                         R"(runtime\.asmcgocall[^;]*;[^;]+;c_after_growth;c_work$)");
    }
};

TEST_P(GoSwitches, AGrowingStackKeepsItsGoroutine) {
    expect_growth("switches_go");
}

TEST_P(GoSwitches, TheVdsoKeepsALargeGoroutine) {
    expect_clock("switches_go");
}

TEST_P(GoSwitches, ASignalHandlerIsNoRoot) {
    expect_signals("switches_go");
}

// Between two goroutines a thread belongs to neither.
TEST_P(GoSwitches, TheSchedulerIsRootedWhereItLeftTheGoroutine) {
    const Recording recording = attach("switches_go yield", 400);
    EXPECT_TRUE(recording.all(R"(;runtime\.gosched_m)",
                              R"(^[^;]+;runtime\.mcall;runtime\.gosched_m|)" + kCut, 100));
    EXPECT_GE(recording.number("/stacks/complete"), 0.9 * recording.samples());
}

TEST_P(GoSwitches, CThatCallsIntoGoKeepsItsCallers) {
    expect_callbacks("switches_cgo");
}

TEST_P(GoSwitches, AllHoldForARecentGo) {
    REQUIRE_RECENT_GO();
    must("CGO_ENABLED=1 " + go_build(recent_go()) +
         "-o switches $SRC/tests/workloads/switches{,_cgo,_pull}.go");
    expect_growth("./switches");
    expect_clock("./switches");
    expect_signals("./switches");
    expect_callbacks("./switches");
    expect_whole("./switches pull", R"(;main\.produce)",
                 kToGoroutine + R"(runtime\.corostart;iter\.Pull[^;]*;main\.produce)");
}

FOR_EACH(GoSwitches, "recorder", "kernel", "perf");

}  // namespace
}  // namespace test
