// Sampled stacks against V8's own backtraces.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/node/node_support.h"

namespace test {
namespace {

const std::string kCalls = kNodePrograms + "calls.js 500 20000 $BUILD/tests/node/addon.node";
// Nearly all of its time goes into calls and returns.
const std::string kBriefCalls = kNodePrograms + "calls.js 400 0";

using NodeBuilds = NodeTest;

TEST_P(NodeBuilds, MatchByDefaultAndGoThroughAnAddonBothWays) {
    const Recording recording = expect_own_backtraces(kCalls);
    const std::string down =
        "down;.*;call_back;.*;Builtins_JSEntry;.*<anonymous>;(Builtins_\\w+;)*";
    EXPECT_GT(recording.count("^[^;]+;_start;.*;round;" + down + down + "down;leaf;spin"), 0)
        << recording.show("down");
    const Recording scripts(sandbox_, "profile.ecap", "--no-native");
    for (const std::string path :
         {"Cart\\.total", "sort;<anonymous>", "stringify;toJSON", "合計"}) {
        EXPECT_GT(scripts.count(";repeat;round;" + path + ";leaf;spin$"), 0) << path;
    }
}

TEST_P(NodeBuilds, GivePprofTheFirstLineOfAFunction) {
    record("erecord -F 1999 -- " + node() + kCalls + " >printed");
    const std::string first_line =
        must("sed -n '/function twoLines/=' " + kNodePrograms + "calls.js");
    EXPECT_THAT(must("ereport pprof -o profile.pb.gz && go tool pprof -raw profile.pb.gz"),
                ::testing::ContainsRegex(" twoLines [^ ]*calls.js:[0-9:]+ s=" + first_line));
}

FOR_NODES(NodeBuilds, node_names_with_debian());

using NodeBacktraces = NodeTest;

TEST_P(NodeBacktraces, MatchInEachTier) {
    for (const std::string& tier : tiers()) {
        expect_own_backtraces(tier + kCalls);
    }
}

TEST_P(NodeBacktraces, MatchOnThePerfBackend) {
    expect_own_backtraces(kCalls, "--backend perf");
}

TEST_P(NodeBacktraces, MatchWithTheOptionsForPerfWhenTheKernelWalksToo) {
    const Recording recording = expect_own_backtraces(
        "--interpreted-frames-native-stack " + interpreted() + kCalls, "--unwind kernel");
    EXPECT_GT(recording.count(";round;(map;each|Cart);leaf;spin;Builtins_\\w+Handler"), 0);
}

TEST_P(NodeBacktraces, SkipNoCallerInProloguesAndEpilogues) {
    std::vector<std::string> modes = tiers();
    modes.insert(modes.end(), {"", "--no-turbo-inlining "});
    for (const std::string& mode : modes) {
        expect_own_backtraces(mode + kBriefCalls, "", false);
    }
}

TEST_P(NodeBacktraces, Match1500Deep) {
    for (const std::string& mode : {interpreted(), std::string()}) {
        expect_own_backtraces(mode + kNodePrograms + "deep.js 200", "-F 299");
        EXPECT_EQ(must("tr ';' '\\n' <printed | grep -c descend"), "1500\n");
    }
}

TEST_P(NodeBacktraces, MatchInFramesThatAwaitDeoptimization) {
    for (const std::string compiler : {"Function", "Maglev"}) {
        if (compiler == "Maglev" && version() < 24) {
            continue;
        }
        expect_own_backtraces(fmt::format(
            "--allow-natives-syntax {}deopt.js 200 Optimize{}OnNextCall", kNodePrograms, compiler));
        EXPECT_NE(must("sqlite3 profile.db \"SELECT count(*) FROM stack_frames WHERE kind = "
                       "'inlined' AND function = 'first'\""),
                  "0\n");
    }
}

TEST_P(NodeBacktraces, GiveALeafItsOwnLineOrNone) {
    const int slow_line =
        std::stoi(must("sed -n '/The slow line/=' " + kNodePrograms + "lines.js"));
    std::vector<std::string> modes = tiers();
    modes.emplace_back("");
    for (const std::string& mode : modes) {
        const Recording recording =
            record(fmt::format("erecord -F 1999 -- {}--expose-gc {}{}lines.js 200; rm -f "
                               "profile.db; ereport sqlite -o profile.db",
                               node(), mode, kNodePrograms),
                   "");
        const auto samples_where = [&](const std::string& condition) {
            return std::stoi(
                must("sqlite3 profile.db \"SELECT total(count) FROM samples JOIN stack_frames "
                     "USING (stack_id) WHERE function = 'divide' AND " +
                     condition + "\""));
        };
        const bool may_be_maglev = version() == 24 && mode.find("--no-maglev") == mode.npos;
        const std::string slow = "line = " + std::to_string(slow_line);
        const int right = samples_where(may_be_maglev ? "ifnull(" + slow + ", true)" : slow);
        EXPECT_GT(right, 20) << mode;
        EXPECT_GT(right, 2 * samples_where("NOT " + slow)) << mode;
        // Only `store` writes to an old object.
        EXPECT_EQ(recording.count(";make;Builtins_RecordWrite"), 0)
            << mode << recording.show("RecordWrite");
    }
}

TEST_P(NodeBacktraces, MatchInWorkersThatComeAndGo) {
    expect_own_backtraces(kNodePrograms + "workers.js 3");
}

TEST_P(NodeBacktraces, GoThroughWebAssemblyAndRegularExpressions) {
    for (const std::string tier : {"--liftoff --no-wasm-tier-up ", "--no-liftoff "}) {
        expect_own_backtraces(fmt::format("--expose-gc {}{}others.js 400", tier, kNodePrograms));
        const Recording scripts(sandbox_, "profile.ecap", "--no-native");
        const std::string to_second = R"(;round;outer;wasm-function\[2\];)";
        // The optimizer may inline it.
        EXPECT_TRUE(scripts.all(";inner$", to_second + "inner$", 0)) << tier;
        EXPECT_TRUE(tier == "--no-liftoff " || scripts.count(to_second + "inner$") >= 20);
        EXPECT_TRUE(scripts.all(";back", to_second + "back(;|$)", 20)) << tier;
        EXPECT_TRUE(
            scripts.all(";round;match;(test;)?RegExp:", R"(;RegExp: \^\(a\|aa\|b\)\+c\$$)", 20));
        EXPECT_TRUE(scripts.all(
            ";round;replace;(replace;)?RegExp:", R"(;RegExp: \(b\|a\)\{9\}\[0-9\]$)", 20));
    }
}

FOR_NODES(NodeBacktraces, node_names());

}  // namespace
}  // namespace test
