// Ruby under YJIT and ZJIT, with no flag for profilers.
#include <fmt/format.h>

#include "tests/runtimes/support.h"

namespace test {
namespace {

const std::string kToScript = "^[^;]+;_start;.*;ruby_run_node;.*;<main>;";

class RubyJit : public InstallationTest {
protected:
    explicit RubyJit(std::string jit) : jit_(std::move(jit)) {}

    void SetUp() override {
        InstallationTest::SetUp();
        if (!HasFatalFailure() && !IsSkipped() && !has_jit(jit_)) {
            GTEST_SKIP() << "SKIPPED: this build has no " << jit_;
        }
    }

    // As `running`. A method is compiled at that call of it.
    std::string compiling(const std::string& program, int at_call = 10) const {
        return running(program, fmt::format("--{0} --{0}-call-threshold={1}", jit_, at_call));
    }

    // `own` matches what the JIT's code adds at the leaf. Ruby's functions may have no names.
    void expect_whole_and_woven(const std::string& options, const std::string& own) const {
        const std::string woven = kToScript +
                                  "Object#work;Hash#each_pair;.*rb_hash_foreach;.*;block in "
                                  R"(Object#work;(.*;)?\w+#step;.*rb_yield\w*;.*)"
                                  "block .2 levels. in Object#work;Object#count";
        for (const std::string unwind : {"recorder", "kernel"}) {
            const Recording recording =
                record(fmt::format("erecord -F 1999 --unwind {} {}", unwind, options));
            const std::string shifted =
                "Object#count;.*rb_(yield|hash_foreach)|"
                "rb_hash_foreach;.*;Hash#each_pair";
            EXPECT_EQ(recording.count(shifted), 0) << recording.show(shifted);
            EXPECT_TRUE(recording.all("^[^;]+;[^[].*;Object#count" + kEnd, woven, 300));
            EXPECT_GE(recording.count(woven), 0.99 * recording.count(";Object#count" + kEnd))
                << recording.show("incomplete");
            EXPECT_GT(recording.count(woven + own + "$"), 100) << recording.show();
            EXPECT_GT(recording.count(woven + R"(;String#\*;.*rb_str_times)"), 20)
                << recording.show();
        }
    }

private:
    std::string jit_;
};

class Yjit : public RubyJit {
protected:
    Yjit() : RubyJit("yjit") {}
};
FOR_INSTALLATIONS(Yjit, "ruby");

class Zjit : public RubyJit {
protected:
    Zjit() : RubyJit("zjit") {}
};
FOR_INSTALLATIONS(Zjit, "ruby");

const std::string kJitFrames = R"((;\[jit:[^;]*)+)";

TEST_P(Yjit, StacksEqualItsOwnBacktraces) {
    expect_own_backtraces(compiling("backtraces.rb", 1));
}

TEST_P(Zjit, StacksEqualItsOwnBacktraces) {
    expect_own_backtraces(compiling("backtraces.rb", 1));
}

TEST_P(Yjit, StacksAreWholeAndWoven) {
    expect_whole_and_woven(compiling("compiled.rb"), "");
    const Recording recording(sandbox_);
    EXPECT_LE(recording.count(kJitFrames), 0.01 * recording.samples())
        << recording.show(kJitFrames);
    // Compiled code stores its position only now and then, so the leaf's would be that of a call.
    double without_line = 0;
    double after_the_loop = 0;
    for (const auto& [backtrace, count] : backtraces()) {
        const std::string leaf = backtrace.substr(backtrace.rfind(';') + 1);
        without_line += leaf.starts_with("Object#count|") && leaf.ends_with("|0") ? count : 0;
        after_the_loop += leaf.starts_with("Object#count|") && leaf.ends_with("|5") ? count : 0;
    }
    EXPECT_GT(without_line, 100);
    EXPECT_LT(after_the_loop, 0.25 * without_line);
}

TEST_P(Zjit, StacksAreWholeAndWoven) {
    expect_whole_and_woven(compiling("compiled.rb"), kJitFrames);
}

TEST_P(Yjit, KeepsTheFramesThatItsPerfMapNames) {
    if (run(GetParam().program + " --help | grep -e --yjit-perf").status != 0) {
        GTEST_SKIP() << "SKIPPED: this version has no --yjit-perf";
    }
    expect_whole_and_woven(
        fmt::format("-- sh -c 'echo $$ >pid; exec \"$@\"' - {} --yjit --yjit-perf {}compiled.rb\n"
                    "rm /tmp/perf-$(<pid).map",
                    GetParam().program, kPrograms),
        // The map leaves out some of the code.
        R"(;\[(jit|JIT)[^;]*)");
    EXPECT_GT(Recording(sandbox_).count(R"(;Hash#each_pair;\[JIT\] [^;]*work)"), 100);
}

TEST_P(Yjit, HoldsEveryFrameOfAChainOf1500) {
    const Recording woven =
        record("erecord -F 499 --max-depth 8000 " + compiling("deep.rb 500 300"));
    const Recording recording(sandbox_, "profile.ecap", kOnlyInterpreted);
    const double whole = count_holding(
        recording, ";<main>;" + times(500, "Middleware#call;Array#each;block in Middleware#call;") +
                       "App#call");
    EXPECT_GT(whole, 100);
    EXPECT_GE(whole, 0.99 * recording.count(";App#call")) << recording.show(";App#call");
    EXPECT_GE(woven.count(kToScript + ".*;App#call"), 0.99 * whole) << woven.show("incomplete");
}

// The compiler is called from a stub that has pushed more registers than other code.
TEST_P(Yjit, LeadsFromItsCompilerToTheRoot) {
    const Recording recording = record("erecord -F 1999 " + compiling("recompiled.rb", 1));
    const std::string compiler = ";Object#fresh;.*mprotect";
    EXPECT_GE(recording.count(kToScript + "Object#churn;.*rb_hash_foreach;.*" + compiler),
              std::max(20.0, 0.95 * recording.count(compiler)))
        << recording.show(compiler);
    EXPECT_TRUE(recording.all("^[^;]+;[^[].*;Object#fresh" + kEnd,
                              kToScript + "Object#churn;Hash#each_pair;.*rb_hash_foreach;.*;block",
                              100));
}

TEST_P(Yjit, AWaitHasItsOwnBacktraceAndIsWoven) {
    expect_own_backtrace_in_waits(compiling("naps.rb", 1));
    const Recording waits(sandbox_, "profile.ecap", "--off-cpu --no-inline");
    const std::string nap = ";Object#nap;Kernel#sleep";
    EXPECT_TRUE(
        waits.all(nap, kToScript + "Object#work;Hash#each_pair;.*rb_hash_foreach;.*" + nap, 1));
}

TEST_P(Zjit, AWaitHasItsOwnBacktrace) {
    expect_own_backtrace_in_waits(compiling("naps.rb", 1));
}

}  // namespace
}  // namespace test
