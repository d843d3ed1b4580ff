// Code that comes and goes, and tables that cannot be trusted.
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <re2/re2.h>

#include "tests/java/java_support.h"

namespace test {
namespace {

using ::testing::HasSubstr;

// Only C2 takes a call site's target for a constant. The rest has each version free code soon.
const std::string kFreesCodeSoon =
    "-XX:-TieredCompilation -XX:CompileThreshold=300 -XX:+IgnoreUnrecognizedVMOptions "
    "-XX:ReservedCodeCacheSize=2500k -XX:SweeperThreshold=0.00001 -XX:+UseSerialGC ";

class JavaDoubts : public JavaTest {
protected:
    // The recorder is stopped half of the time, so that addresses have changed hands when it looks.
    void expect_no_wrong_name(const std::string& arguments) const {
        must("rm -f profile.db; erecord -F 1999 -- " + java() + "-Xbatch " + arguments + R"( &
            recorder=$!
            while sleep 0.15; kill -STOP $recorder 2>/dev/null; do
                sleep 0.15; kill -CONT $recorder 2>/dev/null || break
            done
            await_exit $recorder)");
        const std::string counts = must(R"(ereport sqlite -o profile.db && sqlite3 profile.db "
            SELECT sum(count * (function = thread || '.run')), sum(count * (function <> thread || '.run'))
            FROM samples JOIN stack_frames USING (stack_id)
            WHERE thread LIKE 'Brief%' AND function LIKE 'Brief%.run'")");
        int right = 0;
        int wrong = 0;
        ASSERT_TRUE(RE2::PartialMatch(counts, R"((\d+)\|(\d+))", &right, &wrong)) << counts;
        EXPECT_EQ(wrong, 0) << arguments;
        EXPECT_GE(right, 20) << arguments;
    }

    // With a copy of libjvm.so that `edit` has changed.
    Recording record_edited(const std::string& edit) const {
        return record(fmt::format(R"(cp {0} libjvm.so; {1} libjvm.so
            erecord -F 999 2>errors -- unshare --mount sh -c 'mount --bind libjvm.so {0} && exec "$@"' - \
                {2} -Xshare:off Storms 300 brief >printed)",
                                  library(), edit, java()),
                      "");
    }

    void expect_one_warning(const Recording& recording, const std::string& words) const {
        EXPECT_EQ(recording.count("Storms|Probe"), 0);
        EXPECT_GT(recording.count(R"(\[jit:\d+\])"), 100);
        EXPECT_EQ(must("grep -c 'only native frames' errors"), "1\n");
        EXPECT_THAT(sandbox_.read("errors"), HasSubstr(words));
    }
};

// All that is left of its code is then what each sample has brought.
TEST_P(JavaDoubts, NoCallerIsSkippedOnceTheProcessHasEnded) {
    const Recording recording = record(
        fmt::format(
            R"({} -XX:-TieredCompilation -Xbatch -XX:-Inline Storms 60000 brief >printed & jvm=$!
        await has_spun $jvm 1000
        erecord -F 4999 --map-size ring=128M -p $jvm & recorder=$!
        await has_samples
        kill -STOP $recorder; await has_spun $jvm $(($(cpu_ms $jvm) + 1000))
        kill -KILL $jvm; wait $jvm || kill -CONT $recorder
        await_exit $recorder)",
            java()),
        "--no-native");
    EXPECT_TRUE(recording.all(R"(Storms\.\w+;Probe\.spin)", R"(Storms\.third;Probe\.spin)", 100));
}

TEST_P(JavaDoubts, AnUnloadedClassLendsNoName) {
    expect_no_wrong_name("-XX:TieredStopAtLevel=0 Reuse 80 unload");
    expect_no_wrong_name("-XX:TieredStopAtLevel=1 Reuse 250 unload");
}

TEST_P(JavaDoubts, NorDoesItWhereTheJvmKeepsNoStatistics) {
    expect_no_wrong_name("-XX:TieredStopAtLevel=0 -XX:-UsePerfData Reuse 80 unload");
}

TEST_P(JavaDoubts, DiscardedCodeLendsNoName) {
    expect_no_wrong_name(kFreesCodeSoon + "Reuse 300 keep");
}

TEST_P(JavaDoubts, NorDoesItWhereOnlyTheSweeperFreesIt) {
    expect_no_wrong_name(kFreesCodeSoon + "Reuse 300 leave");
}

TEST_P(JavaDoubts, NorDoesItWhereSweepsLeaveNoTrace) {
    expect_no_wrong_name(kFreesCodeSoon + "-XX:-UseCodeCacheFlushing Reuse 300 leave");
}

TEST_P(JavaDoubts, GarbageInTheTablesEndsOnlyStacks) {
    for (const std::string one_in : {"4", "40", "400"}) {
        const Recording recording =
            record("LD_PRELOAD=$WORKLOADS/garbler.so GARBLE_ONE_IN=" + one_in +
                   " erecord -F 4999 2>errors -- env -u LD_PRELOAD " + java() +
                   "Calls 300 $BUILD/java/calls.so >printed");
        EXPECT_THAT(sandbox_.read("errors"), ::testing::ContainsRegex("spoiled [1-9]"));
        EXPECT_GT(recording.samples(), 500);
    }
}

// Until it runs another program, a child has the JVM's frames, and it is gone before they are read.
TEST_P(JavaDoubts, AChildIsMarkedRatherThanWalkedByFramePointers) {
    const Recording recording = record(
        "erecord -F 1999 -- " + java() + "-Djdk.lang.Process.launchMechanism=VFORK Oddities spawn",
        "");
    EXPECT_TRUE(recording.all("forkAndExec;.*;execv",
                              R"(;\[incomplete\];\[unknown Java code\];Java_|Oddities\.spawn;)",
                              5));
    EXPECT_THAT(must("ereport info"), HasSubstr("process_ended"));
}

TEST_P(JavaDoubts, AStrippedLibraryIsEnough) {
    EXPECT_GT(record_edited("strip").count(kToJava + R"(Storms\.main;Probe\.repeat;Storms\.brief)"),
              100);
}

TEST_P(JavaDoubts, AnUnknownVersionHasNativeFramesAndOneWarning) {
    expect_one_warning(
        record_edited("LC_ALL=C sed -i s/_orig_pc_offset/_next_pc_offset/g"),
        "whose tables lack nmethod::_orig_pc_offset, so its stacks have only native frames");
}

TEST_P(JavaDoubts, SoDoesAnotherJavaVm) {
    expect_one_warning(record_edited("LC_ALL=C sed -i s/gHotSpotVMTypes/gOtherJvmVMType/g"),
                       "libjvm.so is a Java VM without HotSpot's tables");
}

FOR_JDKS(JavaDoubts, jdk_names());

}  // namespace
}  // namespace test
