// Finding a Python thread's states: behind any pthread key, and in subinterpreters.
#include <fmt/format.h>

#include "tests/runtimes/support.h"

namespace test {
namespace {

const std::string kLoop = ";_PyEval_EvalFrameDefault";

class PythonStates : public InstallationTest {
protected:
    // A sample in so many may meet a guest as it is entered or left, and is then marked.
    static void expect_nearly_all_complete(const Recording& recording) {
        EXPECT_GE(recording.number("/stacks/complete"), 0.9 * recording.samples())
            << recording.show("incomplete");
    }
};
FOR_INSTALLATIONS(PythonStates, "python");

TEST_P(PythonStates, AreFoundBehindAnyKey) {
    must("cc -shared -fPIC -o keys.so " + kPrograms + "takes_keys.c");
    for (const int keys : {64, 1010}) {
        const Recording recording = record(
            fmt::format("erecord -F 999 -- env KEYS={} LD_PRELOAD=./keys.so {} {}deep.py 3 150",
                        keys, GetParam().program, kPrograms),
            kOnlyInterpreted);
        EXPECT_GT(recording.count(";<module>;dive;dive;dive;spin" + kEnd), 100)
            << keys << recording.show();
    }
}

TEST_P(PythonStates, NestedSubinterpretersHaveTheirFramesInCallOrder) {
    const Recording woven = record("erecord -F 999 " + running("guests.py nested"));
    const Recording recording(sandbox_, "profile.ecap", kOnlyInterpreted);
    const std::string outer = "^[^;]+;<module>;nested;run;<module>;in_outer";
    EXPECT_TRUE(recording.all(";in_inner", outer + ";<module>;in_inner", 150));
    EXPECT_TRUE(recording.all(";in_outer", outer, 300));
    EXPECT_GT(recording.count("^[^;]+;<module>;nested;spin"), 150) << recording.show();
    // Each guest's frames follow a loop that native code has called since its host's last frame.
    const std::string entered = ";.+" + kLoop + ";<module>;(.*;)?";
    EXPECT_TRUE(woven.all(";in_inner", ";run" + entered + "in_outer" + entered + "in_inner", 150));
    expect_nearly_all_complete(recording);
}

TEST_P(PythonStates, ASubinterpreterBelongsToTheThreadThatRunsIt) {
    const Recording recording =
        record("erecord -F 999 --unwind kernel " + running("guests.py lent"), kOnlyInterpreted);
    for (const std::string side : {"left", "right"}) {
        EXPECT_TRUE(recording.all(
            ";in_" + side,
            fmt::format(R"(^[^;]+;[\w.]*_bootstrap;.*;{0};run;<module>;in_{0})", side), 150));
    }
    EXPECT_GT(recording.count("^[^;]+;<module>;lent;spin"), 150) << recording.show();
    expect_nearly_all_complete(recording);
}

TEST_P(PythonStates, ASubinterpretersCodeIsNotNamedAfterThatOfAnEarlierOne) {
    const Recording recording =
        record("erecord -F 499 " + running("guests.py successive"), kOnlyInterpreted);
    std::string own;
    for (int n = 10; n < 22; ++n) {
        own += fmt::format("{1};caller_{0};run;[^;]+;job_{0}", n, own.empty() ? "" : "|");
    }
    EXPECT_TRUE(recording.all(";job_", own, 150));
}

// Each run starts its versions of code anew, and puts much at the same addresses.
TEST_P(PythonStates, CodeIsNotNamedAfterThatOfAnEarlierInitialization) {
    const std::string find_library = "python=" + GetParam().program + R"sh(
        read -r home library < <($python -c 'import sys; from sysconfig import get_config_var as v
print(sys.base_prefix, v("LIBDIR") + "/libpython" + v("LDVERSION") + ".so")')
        )sh";
    if (GetParam().label.starts_with("python_3_15") &&
        run(find_library + "test -e $library").status != 0) {
        GTEST_SKIP() << "SKIPPED: conda-forge's build comes without libpython";
    }
    const Recording recording = record(find_library + R"sh(
        cc -o host )sh" + kPrograms + R"sh(restarts_python.c $library -Wl,-rpath,${library%/*}
        PYTHONHOME=$home erecord -F 499 -- ./host 6)sh",
                                       kOnlyInterpreted);
    for (int n = 0; n < 6; ++n) {
        EXPECT_NEAR(recording.count(fmt::format(";job_{}", n)), 50, 35) << recording.show();
    }
}

class DebianPythonStates : public RuntimeTest {};

TEST_F(DebianPythonStates, ThatCallEachOtherBackAndForthAreMarked) {
    REQUIRE(std::filesystem::exists("/usr/bin/python3.11"), "Debian's python3.11");
    const Recording recording =
        record("erecord -F 999 -- /usr/bin/python3.11 " + kPrograms + "guests.py back_and_forth");
    EXPECT_TRUE(recording.all(";PyCFuncPtr_call;.*" + kLoop, R"(^[^;]+;\[incomplete\];)", 150));
    EXPECT_EQ(recording.count(";spin" + kEnd), 0) << recording.show(";spin");
}

}  // namespace
}  // namespace test
