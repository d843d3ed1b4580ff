#include <fmt/format.h>
#include <gmock/gmock.h>

#include <random>

#include "record/stack/perf_map/perf_map_index.h"
#include "tests/runtimes/jit_support.h"

namespace test {
namespace {

using ::testing::HasSubstr;

class Jit : public JitTest {
protected:
    void expect_a_round_each(const std::string& script, const std::string& later,
                             const std::string& options) const {
        const Recording recording = in_container(
            "echo $code b first >$map; await has_round first\n" + script + "; echo >&3", options);
        EXPECT_GE(recording.count(";main;first"), 250) << recording.show();
        EXPECT_GT(recording.count(";main;" + later), 200) << recording.show();
    }

    void expect_refused(const std::string& script, const std::string& reason) const {
        const Recording recording = in_container(script);
        EXPECT_GT(recording.count(R"(;main;\[jit:\d+\])"), 200) << recording.show();
        EXPECT_EQ(recording.count("planted"), 0);
        EXPECT_THAT(sandbox_.read("errors"), HasSubstr(reason));
    }

    // A stack may be marked incomplete, but may not skip the leaf's caller.
    static void expect_true_callers(const Recording& recording, const std::string& root,
                                    const std::string& leaf, const std::string& callers) {
        const std::string called = ";(" + callers + ");" + leaf + kEnd;
        EXPECT_TRUE(recording.all(";" + leaf, called + R"(|;\[incomplete\];)" + leaf, 50));
        EXPECT_GE(recording.count(root + ".*outer[^;]*;[^;]*middle[^;]*;" + leaf),
                  0.8 * recording.count(";" + leaf))
            << recording.show(leaf);
    }
};

TEST_F(Jit, TakesTheLaterOfTwoEntriesInsideAContainer) {
    const Recording recording =
        in_container(R"sh(printf '%s b earlier\n0x%s 0xb later (a, b)\n' $code $code >$map)sh");
    EXPECT_GT(recording.count(kToMain + R"(later \(a, b\)$)"), 200) << recording.show();
    EXPECT_EQ(recording.count(";earlier"), 0);
}

TEST_F(Jit, ALaterEntryLeavesEarlierSamplesTheirName) {
    expect_a_round_each("echo $code b other >>$map", "other", "--unwind recorder");
}

TEST_F(Jit, FollowsAMapThatIsWrittenAnew) {
    expect_a_round_each("echo $code b other >$map", "other", "--unwind kernel");
}

TEST_F(Jit, CodeThatWasPartlyOverwrittenLosesItsName) {
    expect_a_round_each("echo $code 1 other >>$map", R"(\[unknown JIT code\])", "");
}

TEST_F(Jit, IsNamedUnderThePerfBackend) {
    EXPECT_GT(in_container("echo $code b made >$map", "--backend perf").count(";main;made"), 200);
}

TEST_F(Jit, EachRotatedFileCarriesItsNames) {
    const Outcome outcome = run("cc -O2 -I$SRC -o tiny_jit " + kPrograms + "tiny_jit.c\n" + R"(
        echo './tiny_jit 2500 >address & until read -r code <address; do sleep 0.01; done
              echo $code b made >/tmp/perf-$!.map; wait' >inside.sh
        erecord --rotate 1s -o part.ecap -- )" +
                                kContained + R"(bash inside.sh
        for part in part-*.ecap; do ereport folded $part >$part.txt; done
        grep -l ';made' *.txt | wc -l; ! grep jit: *.txt)");
    ASSERT_EQ(outcome.status, 0) << outcome;
    EXPECT_GE(std::stoi(outcome.out), 2);
}

// The next owner overwrites the map, so the first stays until its samples have their names.
TEST_F(Jit, KeepsTwoOwnersOfAPidAndAnAddressApart) {
    sandbox_.write("first", R"(#!/bin/bash
        exec setarch -R ./tiny_jit $1 < <(until [[ -e named ]]; do sleep 0.1; done) \
            > >(read -r code; echo $code b ${0#./}_code >/tmp/perf-$$.map))");
    const Recording recording = record("cc -O2 -I$SRC -o tiny_jit " + kPrograms + "tiny_jit.c\n" +
                                       "chmod +x first; cp first other; cp $WORKLOADS/launch .\n"
                                       "erecord -F 499 -- " +
                                       kContained + R"sh(./launch same_pid 1300 ./first ./other &
        has_all() { ereport folded | awk '/;first_code/ { sum += $NF } END { exit sum < 500 }'; }
        await has_all; touch named; wait $!)sh");
    EXPECT_NEAR(recording.count(";first_code"), 650, 200) << recording.show();
    EXPECT_NEAR(recording.count(";other_code"), 650, 200) << recording.show();
}

TEST_F(Jit, RefusesAnotherUsersMap) {
    expect_refused("echo $code b planted >new; chown nobody new; mv new $map",
                   "belongs to another user");
}

TEST_F(Jit, RefusesALink) {
    expect_refused("echo $code b planted >other; ln -s other $map", "is a link");
}

TEST_F(Jit, IgnoresTheMapOfAnEarlierProcess) {
    expect_refused("echo $code b planted >old; touch -d yesterday old; mv old $map",
                   "is older than its process");
}

TEST_F(Jit, DoesNotWaitForAPipe) {
    expect_refused("mkfifo $map", "a special file");
}

const std::string kNodeWithMap = "node --perf-basic-prof --no-turbo-inlining - <hot.js";

TEST_F(Jit, NamesAnUnknownNodesFramesAndKeepsTheCallerOfALeaf) {
    REQUIRE(has_program("node"), "nodejs");
    const Recording recording = record(
        "cp " + kPrograms + R"sh(hot.js .
        program=$(command -v node); file=$(ldd "$program" | awk '/libnode/ { print $3 }'); file=${file:-$program}
        cp "$file" unknown
        gdb -nx -batch -write -ex 'set {int}&v8dbg_TaggedSize = 4' unknown
        erecord -F 999 2>errors -- )sh" +
        kContained + R"(sh -c 'mount --bind unknown "$0" && exec "$@"' "$file" )" + kNodeWithMap);
    expect_true_callers(recording, "^node;_start;", R"(\w+:\*inner [^;]*)",
                        R"(\w+:.middle [^;]*|Builtins_Interpreter\w+)");
    EXPECT_THAT(sandbox_.read("errors"), ::testing::HasSubstr(" is an unusual build of V8 "));
    EXPECT_EQ(recording.text("/runtimes/0/supported"), "false");
    EXPECT_THAT(must("ereport info"), ::testing::ContainsRegex("node V8 .* not supported"));
}

TEST_F(Jit, AMapDoublesNoFrameOfAKnownNode) {
    REQUIRE(has_program("node"), "nodejs");
    const Recording recording = record("cp " + kPrograms + "hot.js .; erecord -F 999 -- " +
                                       kContained + kNodeWithMap + "; test -s perf-1.map");
    EXPECT_TRUE(recording.all(";inner" + kEnd, "^node;_start;.*;outer;middle;inner" + kEnd, 50));
}

const std::string kJavaWithMap =
    "java -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit "
    "-XX:-UsePerfData -XX:-Inline Hot";

TEST_F(Jit, NamesAnUnknownJvmsFramesFromAMapWrittenAtExitAndKeepsTheCallerOfALeaf) {
    REQUIRE(has_program("javac"), "a JDK");
    const Recording recording =
        record("javac -d . " + kPrograms + R"sh(Hot.java
        library=$(dirname "$(readlink -f "$(command -v java)")")/../lib/server/libjvm.so
        LC_ALL=C sed s/gHotSpotVMTypes/gOtherJvmVMType/g "$library" >unknown.so
        erecord -F 999 -- )sh" +
               kContained + R"(sh -c 'mount --bind unknown.so "$0" && exec "$@"' "$library" )" +
               kJavaWithMap);
    // The map lists no code that has been recompiled since, and the interpreter as a whole.
    expect_true_callers(recording, ";JavaMain;", R"(long Hot.inner\(long\))",
                        R"(long Hot.middle\(long\)|Interpreter|\[jit:[^;]*)");
}

TEST_F(Jit, AMapDoublesNoFrameOfAKnownJvm) {
    REQUIRE(has_program("javac"), "a JDK");
    const Recording recording = record("javac -d . " + kPrograms + "Hot.java; erecord -F 999 -- " +
                                       kContained + kJavaWithMap + "; test -s perf-1.map");
    EXPECT_TRUE(recording.all(R"(;call_stub;.*Hot\.inner)",
                              R"(;call_stub;Hot\.main;Hot\.outer;Hot\.middle;Hot\.inner)" + kEnd,
                              50));
    EXPECT_EQ(recording.count("long Hot"), 0);
}

TEST(PerfMap, ALaterLineRemovesAllThatItOverlaps) {
    erecord::PerfMapIndex index;
    const std::string text = "10 10 a\n20 10 b\n30 10 c\n1f 2 d\n";
    EXPECT_EQ(index.add_lines(text + "40 10 not yet who", 100), text.size());
    EXPECT_EQ(index.find(0x10), std::nullopt);
    EXPECT_EQ(index.find(0x20), 124);
    EXPECT_EQ(index.find(0x21), std::nullopt);
    EXPECT_EQ(index.find(0x3f), 116);
    EXPECT_EQ(index.find(0x40), std::nullopt);
}

TEST(PerfMap, SkipsLinesThatMakeNoSense) {
    for (const char* line : {"", "10", "10 10", "10 10 ", "10 0 empty", "1g 10 x", "-1 10 x",
                             "ffffffffffffffff 2 wraps", "10000000000000000 1 long"}) {
        EXPECT_FALSE(erecord::PerfMapLine::parse(line)) << line;
    }
    EXPECT_EQ(erecord::PerfMapLine::parse("0xA0\t0x10  two words\r")->name, "two words");
}

TEST(PerfMap, ALargeMapNamesEachAddressByItsLastLine) {
    constexpr uint64_t kAddresses = 400'000;
    std::mt19937_64 draw(1);
    erecord::PerfMapIndex index;
    struct Line {
        uint64_t start, end;
    };
    std::vector<Line> lines;
    std::vector<std::optional<uint64_t>> owners(kAddresses + 64);
    for (uint64_t number = 0; number < 30'000; ++number) {
        const uint64_t start = draw() % kAddresses;
        const Line line = lines.emplace_back(Line{start, start + 1 + draw() % 63});
        index.add_lines(fmt::format("{:x} {:x} f\n", start, line.end - start), number);
        for (uint64_t address = start; address < line.end; ++address) {
            if (const auto old = owners[address]) {
                std::fill(&owners[lines[*old].start], &owners[lines[*old].end], std::nullopt);
            }
            owners[address] = number;
        }
    }
    for (uint64_t address = 0; address < owners.size(); ++address) {
        ASSERT_EQ(index.find(address), owners[address]) << address;
    }
}

}  // namespace
}  // namespace test
