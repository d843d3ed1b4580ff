#include <fmt/format.h>
#include <gmock/gmock.h>
#include <re2/re2.h>

#include <iostream>
#include <set>

#include "tests/php/php_support.h"

namespace test {
namespace {

const std::string kInJitCode = R"(;\[PHP JIT code\])";

class Php : public PhpSetupTest {
protected:
    void expect_own_backtraces(const std::string& backend) const;
};
FOR_PHP_SETUPS(Php, PhpSetup::kPlain, PhpSetup::kOpcache, PhpSetup::kTracingJit,
               PhpSetup::kFunctionJit);

std::string without_last_line(const std::string& backtrace) {
    return backtrace.substr(0, backtrace.rfind('|'));
}

void Php::expect_own_backtraces(const std::string& backend) const {
    const Recording recording = record("erecord -F 1999 --backend " + backend + " -- " +
                                       running("backtraces.php") + " >printed");
    std::set<std::string> printed;
    std::set<std::string> unseen;
    for (const std::string& backtrace : split(sandbox_.read("printed"), '\n')) {
        printed.insert(backtrace);
        unseen.insert(without_last_line(backtrace));
    }
    // Versions without fibers have the fewest.
    ASSERT_GE(printed.size(), 31) << sandbox_.read("printed").substr(0, 2000);
    uint64_t compared = 0;
    uint64_t lineless = 0;
    for (const auto& [sampled, count] : backtraces()) {
        if (!sampled.substr(sampled.rfind(';') + 1).starts_with("Shop\\spin|")) {
            continue;
        }
        const auto match = printed.lower_bound(without_last_line(sampled) + "|");
        const bool has_line = !sampled.ends_with("|0");
        EXPECT_TRUE(match != printed.end() &&
                    (has_line ? *match == sampled
                              : without_last_line(*match) == without_last_line(sampled)))
            << count << " samples have a stack that was never printed: " << sampled;
        unseen.erase(without_last_line(sampled));
        compared += count;
        lineless += has_line ? 0 : count;
    }
    EXPECT_THAT(unseen, ::testing::IsEmpty()) << "these were never sampled";
    std::cout << compared << " samples in " << printed.size() << " chains, " << lineless
              << " without the last line\n";
    EXPECT_EQ(recording.count(kInJitCode) > 0.5 * compared, GetParam().has_jit());
    // A call has no line in the moment that it begins.
    EXPECT_TRUE(GetParam().has_jit() || lineless <= compared / 100) << lineless;
    const std::string through_c = ";Shop.dive_through_c;";
    const std::string marked = R"(\[(incomplete|truncated)\].*)";
    EXPECT_LE(recording.count(marked + ";Shop.spin") - recording.count(marked + through_c),
              0.05 * compared)
        << recording.show(marked + ";Shop.spin");
}

TEST_P(Php, StacksEqualItsOwnBacktraces) {
    expect_own_backtraces("bpf");
}

TEST_P(Php, StacksEqualItsOwnBacktracesWithoutBpf) {
    expect_own_backtraces("perf");
}

TEST_P(Php, WeavesEachFrameUnderItsOwnLoop) {
    const Recording recording = record("erecord -F 3999 -- " + running("callbacks.php 700"));
    const std::string loop = "execute_ex[^;]*;";
    const std::string to_main = "^[^;]+;_start;.*;zend_execute;" + loop + R"(\{main\};)";
    const std::string called = "([^;]+;)*zend_call_function;" + loop;
    const std::string whole = R"(^[^;]+;[^\[].*;)";
    const auto expect_woven = [&](const std::string& leaf, const std::string& chain) {
        EXPECT_TRUE(recording.all(whole + leaf + kEnd, to_main + chain + leaf + kEnd, 5));
    };
    expect_woven("compare", "sorting;usort;" + called);
    expect_woven("littering", "freeing;array_map;" + called);
    expect_woven("Guard::__destruct", "guarding;array_map;" + called + called);
    expect_woven("numbers", "generating;([^;]+;)*zend_generator_resume;" + loop + "relay;");
    // From 8.4 on it has no frame, and JIT code leaves no sure sign of the call.
    const bool may_be_left_out = GetParam().has_jit() && GetParam().is_at_least("php_8.4");
    expect_woven(R"(\[PCRE JIT code\])",
                 fmt::format("matching;{}([^;]+;)+", may_be_left_out ? "" : "preg_match;"));
    // While a callback's variables are freed, its loop has no frames.
    const std::string shifted = ";zend_call_function;" + loop + R"(\{main\})";
    EXPECT_EQ(recording.count(shifted), 0) << recording.show(shifted);
    const double in_script = recording.count(R"(;\{main\})");
    const double marked = recording.count(R"(;\[incomplete\];.*(\{main\}|execute_ex))");
    std::cout << marked << " of " << in_script << " samples are marked\n";
    EXPECT_LE(marked, 0.02 * in_script) << recording.show(R"(\[incomplete\])");
}

TEST_P(Php, KeepsTheGeneratorsThatWaitForOneThatHasEnded) {
    const Recording recording = record("erecord -F 3999 -- " + running("returns.php 200"));
    const std::string loop = "([^;]+;)*execute_ex[^;]*;";
    // From 8.2 on the one that has ended has no frame.
    const std::string closing =
        R"(;\{main\};)" + loop + "outer;middle;(inner;)?" + "([^;]+;)*zend_generator_close" + kEnd;
    const std::string whole = R"(^[^;]+;[^\[].*;)";
    EXPECT_TRUE(recording.all(whole + "Guard::__destruct;spin",
                              closing + loop + "Guard::__destruct;spin", 20));
    EXPECT_TRUE(recording.all(whole + "unfinished;spin", closing + loop + "unfinished;spin", 20));
    EXPECT_TRUE(
        recording.all(whole + "zend_generator_close;(.*;)?zend_array_destroy", closing, 10));
}

// The callback's loop is still there, but has no frames.
TEST_P(Php, WeavesWhatRunsAsACallbacksVariablesAreFreed) {
    const Recording recording = record("erecord -F 3999 -- " + running("clean_ups.php 200"));
    const std::string loop = "([^;]+;)*execute_ex[^;]*;";
    const std::string freeing = R"(;zend_execute;execute_ex;\{main\};array_map;)" + loop + loop;
    for (const std::string leaf : {"Sieve::onClose;spin", "unfinished;spin"}) {
        EXPECT_TRUE(recording.all(R"(^[^;]+;[^\[].*;)" + leaf, freeing + leaf, 20));
    }
}

TEST_P(Php, InventsNoFrameWhileCallsBeginAndEnd) {
    const Recording recording =
        record("erecord -F 3999 -- " + running("edges.php 500"), "--no-native");
    const std::string chains =
        "calling(;Magic::__call)?|compiling(;eval)?|"
        "catching(;array_map((;thrower){0,3}|(;thrower){3};Exception::__construct))?|"
        "generating(;relay){0,4}|cpu_ms(;getrusage)?|require|"
        "switching(;Fiber::(__construct|start|resume)(;suspending(;Fiber::suspend)?)?)?";
    EXPECT_TRUE(recording.all(R"(;\{main\}|;relay)",
                              R"(^[^;]+;(\[incomplete\];)?\{main\}(;()" + chains + "))?$", 1000));
}

// The frame itself holds the line of its last call.
TEST_P(Php, ShowsTheLineThatRunsOrNone) {
    record("erecord -F 1999 -- " + running("lines.php 300"));
    std::map<int, double> by_line;
    double all = 0;
    for (const auto& [backtrace, count] : backtraces()) {
        if (int line = 0; RE2::PartialMatch(backtrace, R"(;count_up\|[^;]*\|(\d+)$)", &line)) {
            by_line[line] += count;
            all += count;
        }
    }
    ASSERT_GT(all, 200);
    EXPECT_LT(by_line[7], 0.05 * all);
    if (GetParam().has_jit()) {
        EXPECT_GT(by_line[0], 0.9 * all);
    } else {
        EXPECT_NEAR(by_line[8] / all, 0.75, 0.15);
        EXPECT_NEAR(by_line[9] / all, 0.25, 0.15);
    }
}

TEST_P(Php, ShowsWhereItWaits) {
    const Recording recording =
        record("erecord --off-cpu -- " + running("naps.php"), "--no-inline --off-cpu");
    EXPECT_TRUE(recording.all(
        "nanosleep", R"(^[^;]+;_start;.*;execute_ex;\{main\};array_map;.*;execute_ex;nap;usleep;)",
        100));
}

}  // namespace
}  // namespace test
