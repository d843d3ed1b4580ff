// What is kept from one sample for the next never gives a stale caller or line.
#include <fmt/format.h>
#include <re2/re2.h>

#include <set>

#include "tests/runtimes/support.h"

namespace test {
namespace {

constexpr int kSums = 13;
// Of the line on which a step calls the checksum's function. It takes a turn on the next two.
constexpr int kLastCallLine = 3;

// Whether drift.py or drift.rb can have had this backtrace of `spin`.
bool can_exist(const std::string& backtrace) {
    re2::StringPiece rest(backtrace);
    int era = 0;
    if (!RE2::FindAndConsume(&rest, R"(era_(\d+)\|[^;]*;)", &era)) {
        return false;
    }
    const RE2 step(fmt::format(R"((?:Object#)?step_{}_([01])\|[^|]*\|(\d+);)", era));
    const int first_line = era % 2 * 10 + kLastCallLine;
    int sum = 0;
    int kind = 0;
    int line = 0;
    if (!RE2::Consume(&rest, step, &kind, &line) || kind != 0) {
        return false;
    }
    while (line != first_line) {
        const int way = line - first_line;
        if ((way != 1 && way != 2) || !RE2::Consume(&rest, step, &kind, &line)) {
            return false;
        }
        sum = (sum * 5 + (way == 1 ? 2 : 0) + kind + 1) % kSums;
    }
    return RE2::FullMatch(rest,
                          fmt::format(R"((Object#)?sum_{}\|[^;]*;(Object#)?spin\|[^;]*)", sum));
}

class Drift : public InstallationTest {
protected:
    void expect_only_possible_stacks(const std::string& program,
                                     const std::string& options = "") const {
        for (const std::string unwind : {"recorder", "kernel"}) {
            record(fmt::format("erecord -F 1999 --unwind {} {} 40 40", unwind,
                               running(program, options)));
            uint64_t possible = 0;
            std::set<size_t> depths;
            for (const auto& [backtrace, count] : backtraces()) {
                if (RE2::PartialMatch(backtrace, R"([;#]spin\|[^;]*$)") &&
                    backtrace.find("[unknown") == std::string::npos) {
                    ASSERT_TRUE(can_exist(backtrace)) << count << " samples of " << backtrace;
                    possible += count;
                    depths.insert(std::ranges::count(backtrace, ';'));
                }
            }
            EXPECT_GE(possible, 1000) << unwind;
            EXPECT_GE(depths.size(), 30) << unwind;
        }
    }

    // The recorder is stopped for all the life of every other five functions.
    void expect_brief_code_named(const std::string& program) const {
        const Recording recording = record(
            "erecord -F 999 " + running(program + " 30 40 41 & await_exit $!"), kOnlyInterpreted);
        for (const int number : {115, 116, 117, 125, 126, 127}) {
            EXPECT_GT(recording.count(fmt::format("caller_{0};(Object#)?brief_{0};", number)), 10)
                << recording.show();
        }
    }
};

class PythonDrift : public Drift {};
FOR_INSTALLATIONS(PythonDrift, "python");

class RubyDrift : public Drift {};
FOR_INSTALLATIONS(RubyDrift, "ruby");

TEST_P(PythonDrift, ShowsOnlyStacksThatCanExist) {
    expect_only_possible_stacks("drift.py");
}

TEST_P(RubyDrift, ShowsOnlyStacksThatCanExist) {
    expect_only_possible_stacks("drift.rb");
}

TEST_P(RubyDrift, ShowsOnlyStacksThatCanExistUnderEachJit) {
    if (GetParam().label == "debian" || !has_jit("yjit")) {
        GTEST_SKIP() << "SKIPPED: slow, so only for the other builds that have YJIT";
    }
    expect_only_possible_stacks("drift.rb", "--yjit");
    if (has_jit("zjit")) {
        expect_only_possible_stacks("drift.rb", "--zjit");
    }
}

TEST_P(PythonDrift, NamesCodeThatIsGoneBeforeTheRecorderWakes) {
    expect_brief_code_named("reuse.py");
}

// The recorder, stopped meanwhile, would find other lines where the table was.
TEST_P(PythonDrift, NeverTakesLinesFromWhatReplacedATableTooLargeToComeAlong) {
    sandbox_.write("large.py", R"(
import os, signal, time
def spin(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end: pass
def define(blank_lines):
    scope = {"spin": spin}
    exec("def large():\n" + "\n" * blank_lines + "    spin(0.1)\n" + "    x = 1\n" * 4000, scope)
    return scope.pop("large")
spin(0.3)
os.kill(os.getppid(), signal.SIGSTOP)
define(0)()
others = [define(1) for _ in range(5)]
os.kill(os.getppid(), signal.SIGCONT)
spin(0.3)
)");
    record("erecord -F 999 -- " + GetParam().program + " large.py & await_exit $!");
    uint64_t samples = 0;
    for (const auto& [backtrace, count] : backtraces()) {
        if (RE2::PartialMatch(backtrace, R"(^<module>\|[^;]*\|12;[^;]*;spin\|)")) {
            EXPECT_TRUE(
                RE2::PartialMatch(backtrace, R"(;(large\|<string>\|2|\[unknown[^;]*);spin)"))
                << backtrace;
            samples += count;
        }
    }
    EXPECT_GT(samples, 20);
}

TEST_P(RubyDrift, NamesCodeThatIsGoneBeforeTheRecorderWakes) {
    expect_brief_code_named("reuse.rb");
}

}  // namespace
}  // namespace test
