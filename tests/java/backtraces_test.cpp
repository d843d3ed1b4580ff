// Sampled stacks against the JVM's own backtraces.
#include <gmock/gmock.h>

#include "tests/java/java_support.h"

namespace test {
namespace {

using ::testing::HasSubstr;

const std::string kOnlyC1 = "-XX:TieredStopAtLevel=1 ";
const std::string kOnlyC2 = "-XX:-TieredCompilation -Xbatch ";

using JavaBacktraces = JavaTest;

TEST_P(JavaBacktraces, MatchByDefaultAndGoThroughNativeCodeBothWays) {
    const Recording recording = expect_own_backtraces(kCalls);
    const std::string down = R"(Calls\.down;Java_Calls_down;call_back;.*;call_stub;Calls\.up;)";
    EXPECT_GT(recording.count(kToJava + R"(Calls\.main;.*;)" + down + down +
                              R"(Calls\.leaf;Probe\.spin)"),
              0)
        << recording.show("Calls.up");
    // The JVM notes no scope for the call of a stub, and the next one is that of Calls.leaf.
    EXPECT_TRUE(recording.all(R"(;Calls\.[^;]*;(jint_[^;]*arraycopy|StubRoutines[^;]*)$)",
                              R"(;(Probe\.repeat|Calls\.(round|copy));[^;]*$)", 0));
    EXPECT_GT(recording.count(R"(Probe\.repeat;.*(jint_[^;]*arraycopy|StubRoutines))"), 0);

    // Inlined or not, a method has one row, and so do all of its overloads unless asked for.
    EXPECT_GT(std::stoi(must("sqlite3 profile.db \"SELECT count(*) FROM stack_frames WHERE kind = "
                             "'inlined' AND module = 'jvm'\"")),
              0);
    EXPECT_EQ(must("ereport top --limit 9999 | grep -c -e ' Calls.leaf ' -e ' Calls.overloaded '"),
              "2\n");
    EXPECT_THAT(
        must("ereport folded --signatures --no-native"),
        HasSubstr(";Calls.round();Calls.overloaded(java.lang.String[], long);Calls.leaf();"));
    EXPECT_TRUE(Recording(sandbox_, "profile.ecap", "--no-native")
                    .all(R"(^[^;]+;[^\[].*Calls\.up;Calls\.down)",
                         R"(^[^;]+;Calls\.main;.*;Calls\.down;Calls\.up;Calls\.down)", 1));
}

TEST_P(JavaBacktraces, MatchInTheInterpreter) {
    expect_own_backtraces("-Xint " + kCalls);
}

TEST_P(JavaBacktraces, MatchUnderC1AndTheParallelCollector) {
    expect_own_backtraces(kOnlyC1 + "-XX:+UseParallelGC " + kCalls);
}

// As JDK 25 starts, its stack has a page that was never touched, where a perf copy ends. So the run
// is longer, to keep the start a small part of it.
TEST_P(JavaBacktraces, MatchUnderC2AndG1OnThePerfBackend) {
    expect_own_backtraces(
        kOnlyC2 + "-XX:+UseG1GC -Dsun.reflect.noInflation=true Calls 1500 $BUILD/java/calls.so",
        "--backend perf");
}

TEST_P(JavaBacktraces, MatchUnderTheNewestCollectorWhenTheKernelWalksToo) {
    const std::string collector = version() == 8 ? "-XX:+UseConcMarkSweepGC "
                                                 : "-XX:+UnlockExperimentalVMOptions -XX:+UseZGC ";
    expect_own_backtraces(collector + kCalls, "--unwind kernel");
}

TEST_P(JavaBacktraces, SkipNoCallerInProloguesAndEpilogues) {
    for (const std::string& mode : {std::string("-Xint "), kOnlyC1, kOnlyC2}) {
        expect_own_backtraces(mode + "-XX:-Inline Storms 300 brief");
    }
}

TEST_P(JavaBacktraces, Match1500Deep) {
    for (const std::string mode : {"-Xint", "-Xmixed"}) {
        expect_own_backtraces(mode + " Storms 200 deep", "-F 299");
        EXPECT_EQ(must("tr ';' '\\n' <printed | grep -c descend"), "1500\n");
    }
}

TEST_P(JavaBacktraces, MatchWhileExceptionsStorm) {
    for (const std::string& mode : {std::string("-Xint "), kOnlyC1, kOnlyC2}) {
        expect_own_backtraces(mode + "-XX:-Inline Storms 300 exceptions");
    }
}

TEST_P(JavaBacktraces, MatchWhileDeoptimizationStorms) {
    const Recording recording = expect_own_backtraces(
        "-Xbatch -XX:+UnlockDiagnosticVMOptions -XX:+LogCompilation -XX:LogFile=log "
        "Storms 600 deopt",
        "", 0.9);
    EXPECT_GE(std::stoi(must("grep -c '<make_not_entrant' log")), 20);
}

TEST_P(JavaBacktraces, KeepALambdaThatIsInlinedIntoItsGlue) {
    const Recording recording =
        record("erecord -F 999 -- " + java() + kOnlyC2 + "Oddities lambda", "--no-native");
    EXPECT_GT(recording.count(R"(;Oddities\.drive;Oddities(\.lambda|\$\$Lambda))"),
              0.7 * recording.count(R"(;Oddities\.drive)"))
        << recording.show();
}

TEST_P(JavaBacktraces, NameWhoWaitsForAMonitorAndWhoHeldIt) {
    must("erecord -e waits -- " + java() + "Contends");
    EXPECT_THAT(
        must("ereport waits --cause lock -n 1 profile.ecap"),
        ::testing::ContainsRegex(R"(lock: monitor 0x.* Contends\.lookUp .* Contends\.rebuild)"));
}

TEST_P(JavaBacktraces, FollowThoseOfThePythonThatCallsThem) {
    const Recording recording = record("erecord -F 999 -- /usr/bin/python3 " + kJavaPrograms +
                                           "embeds_java.py " + library() + " $BUILD/java",
                                       "--no-native");
    EXPECT_TRUE(recording.all(R"(Probe\.spin)",
                              R"(^[^;]+;(\[incomplete\];)?<module>;work;call;Probe\.spin$)", 50));
}

FOR_JDKS(JavaBacktraces, jdk_names());

using JavaVirtualThreads = JavaTest;

// A third of the time may go into moving frames between the heap and the stack.
TEST_P(JavaVirtualThreads, HaveTheFramesThatAreStillInTheHeap) {
    for (const std::string& mode : {std::string("-Xint"), kOnlyC1, std::string("-XX:+UseZGC"),
                                    std::string("-XX:-UseCompressedOops")}) {
        const Recording recording = expect_own_backtraces(mode + " Virtual 1500", "", 0.5);
        EXPECT_GE(recording.count(R"(^[^;]+;java\.lang\.VirtualThread\.run;.*Probe\.spin)"),
                  0.9 * recording.count(R"(Probe\.spin)"));
    }
}

TEST_P(JavaVirtualThreads, HaveThoseOrAreMarkedUnderThePerfBackend) {
    const Recording recording =
        record("erecord -F 999 --backend perf -- " + java() + "-Xint Virtual 500 >printed");
    EXPECT_TRUE(recording.all(R"(Virtual\.park;Probe\.spin)",
                              R"(^[^;]+;(\[incomplete\]|java\.lang\.VirtualThread\.run);)", 50));
    EXPECT_GT(recording.count(R"(^[^;]+;java\.lang\.VirtualThread\.run;.*Virtual\.park;Probe)"),
              25);
}

std::vector<std::string> jdks_with_virtual_threads() {
    std::vector<std::string> names = jdk_names();
    std::erase_if(names, [](const std::string& name) { return version_of_jdk(name) < 21; });
    return names;
}

// Debian's JDK has none.
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(JavaVirtualThreads);
FOR_JDKS(JavaVirtualThreads, jdks_with_virtual_threads());

}  // namespace
}  // namespace test
