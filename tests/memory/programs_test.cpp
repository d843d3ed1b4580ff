#include "tests/memory/memory_support.h"
#include "tests/support/go_toolchains.h"

namespace test {
namespace {

using ::testing::HasSubstr;

constexpr double kMiB = 1 << 20;

class Scripts : public EachMechanism {};
FOR_EACH(Scripts, "preloaded", "probed");

TEST_P(Scripts, ALeakInCShowsItsPythonLine) {
    sandbox_.write("service.py", R"(import ctypes, os, sys, time
library = ctypes.CDLL(os.environ["WORKLOADS"] + "/leaky.so")
def handle():
    library.leak_in_c()
def wait_for(name):
    while len(sys.argv) > 1 and not os.path.exists(name):
        time.sleep(0.01)
open("ready", "w").close()
wait_for("go")
for _ in range(200):
    handle()
    time.sleep(0.002)
open("done", "w").close()
wait_for("end")
)");
    observe("--alloc-interval 4K", "/usr/bin/python3 service.py");
    const Recording live = weigh("live", "--by line");
    EXPECT_EQ(live.count(";leak_in_c "), 20e6);
    EXPECT_GE(live.count(";<module> service.py:11;(.*;)?handle service.py:4;.*;leak_in_c [^;]*$"),
              19e6)
        << live.show();
    EXPECT_THAT(run("ereport top -e live").err, ::testing::ContainsRegex("[Pp]ython"));
}

using Memory = MemoryTest;

TEST_F(Memory, OfGoIsItsOwnSampledHeap) {
    must("erecord -e alloc --alloc-interval 64K -- heap_go");
    const Recording alloc = weigh("alloc");
    EXPECT_THAT(alloc.count(";main.main;main.keep$"), near_total(64 * kMiB, 64 << 10))
        << alloc.show();
    EXPECT_THAT(alloc.count(";main.main;main.drop$"), near_total(264 * kMiB, 64 << 10));
    const Recording live = weigh("live");
    EXPECT_THAT(live.count(at("main.keep")), near_total(64 * kMiB, 64 << 10));
    EXPECT_EQ(live.count("main.drop"), 0);
    EXPECT_EQ(alloc.count("mProf_Malloc"), 0) << alloc.show("mProf_Malloc");
}

TEST_F(Memory, OfARunningGoProgramBeginsWithWhatItHadSampled) {
    REQUIRE_RECENT_GO();
    must(go_build(recent_go()) + " -o recent $SRC/tests/workloads/heap.go");
    for (const char* program : {"heap_go", "./recent"}) {
        must("rm -f ready go done end profile.ecap\n" + attach("--alloc-interval 64K", program));
        const Recording live(sandbox_, "profile.ecap", "-e live");
        const std::string to_main = "^[^;]+;runtime.goexit;runtime.main;main.main;";
        EXPECT_THAT(live.count(to_main + "main.keep$"), near_total(64 * kMiB, 64 << 10))
            << live.show();
        EXPECT_THAT(live.count(to_main + "main.serve;main.keep$"), near_total(32 * kMiB, 64 << 10));
        EXPECT_THAT(live.count(to_main + "main.serve;main.cache$"),
                    near_total(32 * kMiB, 64 << 10));
        EXPECT_LT(live.count("main.drop"), kMiB / 2);
        EXPECT_EQ(weigh("alloc").count("main.cache"), 0);
    }
}

TEST_F(Memory, OfGoWithoutItsProfilerIsNamedAsUnseen) {
    const std::string said = run("erecord -e alloc --duration 0.3 -- leaf_go 5000").err;
    EXPECT_THAT(said, HasSubstr("a Go heap is not seen"));
    EXPECT_THAT(run("ereport top").err, HasSubstr("a Go heap is not seen"));
}

constexpr const char* kPhases = R"( -- heap phases & recorder=$!
    await test -e first; sleep 2.2; date +%FT%T.%N%:z > before; sleep 0.3
    touch second; sleep 2.2; touch third; wait $recorder)";

TEST_F(Memory, IsShownAtAnyMomentWithItsAgesAndResidentSize) {
    must(std::string("erecord -e alloc --alloc-interval 64K") + kPhases);
    const Recording before = weigh("live", "--to $(< before)");
    EXPECT_EQ(before.count(at("early")), 20 * kMiB);
    EXPECT_EQ(before.count(at("late")), 0);
    const Recording after = weigh("live");
    EXPECT_EQ(after.count(at("early")), 0);
    EXPECT_EQ(after.count(at("late")), 30 * kMiB);
    EXPECT_EQ(must("ereport diff -e live --before ..$(< before) --after ..1h --json | "
                   "jq -c '[.rows[] | select(.verdict != \"noise\") | [.name, .change_bytes]]'"),
              "[[\"late\",31457280],[\"early\",-20971520]]\n");
    EXPECT_EQ(must("ereport top -e live --json | jq '[.rows[] | select(.name == \"lasting\" or "
                   ".name == \"late\") | .self_age_ns] | .[1] > .[0] + 2e9'"),
              "true\n");
    EXPECT_THAT(std::stod(must("ereport info --json | jq '.processes[0].peak_resident_bytes'")),
                ::testing::DoubleNear(33 * kMiB, 4 * kMiB));
}

TEST_F(Memory, StandsAloneInEachRotatedFile) {
    must(std::string("mkdir all; erecord -e alloc --alloc-interval 64K --rotate 1s -o all/x.ecap") +
         kPhases + "\ncp $(ls all/* | tail -1) profile.ecap");
    EXPECT_EQ(weigh("alloc").count(at("lasting")), 0);
    const Recording live = weigh("live");
    EXPECT_EQ(live.count(kToMain + "(phases;)?lasting$"), 10 * kMiB) << live.show();
    EXPECT_EQ(live.count(at("early")), 0);
    EXPECT_EQ(Recording(sandbox_, "all", "-e live").stacks(), weigh("live", "").stacks());
}

TEST_F(Memory, StandsAloneInAFlightFileWithItsInterpreterFrames) {
    sandbox_.write("once.py", R"(import ctypes, os, time
def forget():
    ctypes.CDLL(os.environ["WORKLOADS"] + "/leaky.so").leak_in_c()
time.sleep(0.5)
forget()
del forget
time.sleep(2)
)");
    must(
        "erecord -e alloc --alloc-interval 1K --flight 500ms -o x.ecap -- /usr/bin/python3 "
        "once.py\n"
        "mv x-*.ecap profile.ecap");
    EXPECT_EQ(weigh("alloc").count("leak_in_c"), 0);
    EXPECT_EQ(weigh("live").count(";forget;.*;leak_in_c$"), 100'000);
}

class Heaptrack : public MemoryTest {
protected:
    void expect_same_sites(const std::string& command) const {
        REQUIRE(has_program("heaptrack"), "heaptrack");
        must("erecord -e alloc --alloc-interval 16K -- " + command + " > /dev/null\n" +
             "heaptrack -o peer " + command + " > /dev/null 2>&1\n" +
             "zstdcat -f peer.* > peer.txt");
        const std::string gaps = must(
            "ereport sqlite -o ours.db\n"
            "/usr/bin/python3 $SRC/tests/memory/against_heaptrack.py peer.txt ours.db");
        const std::vector<std::string> lines = split(gaps, '\n');
        ASSERT_EQ(lines.size(), 5) << gaps;
        for (const std::string& line : lines) {
            EXPECT_LE(std::abs(std::stod(line)), 5) << gaps;
        }
    }
};

TEST_F(Heaptrack, AgreesOnSqlite) {
    expect_same_sites("sqlite3 :memory: \".read $SRC/tests/workloads/index.sql\"");
}

TEST_F(Heaptrack, AgreesOnACppProgram) {
    expect_same_sites("operators index");
}

using Events = MemoryTest;

TEST_F(Events, AreThoseThatWereAskedFor) {
    const auto recorded = [this](const std::string& options) {
        return must("erecord " + options +
                    " -- true; ereport info --json | jq -j '[.events[].name] | join(\" \")'");
    };
    EXPECT_EQ(recorded(""), "cpu");
    EXPECT_EQ(recorded("-e waits"), "waits wakeups");
    EXPECT_EQ(recorded("--off-cpu --no-wakers"), "cpu waits");
    EXPECT_EQ(recorded("--off-cpu"), "cpu waits wakeups");
    EXPECT_EQ(recorded("-e ' CPU, live' -e waits"), "cpu waits alloc live wakeups");
    EXPECT_THAT(must("erecord -e list"), HasSubstr("\nalloc "));
}

TEST_F(Events, ThatCannotBeAreRefusedBeforeTheCommandRuns) {
    for (const auto& [options, cause] : {std::pair{"-e heap", "there is no event 'heap'"},
                                         {"-e ''", "there is no event ''"},
                                         {"-e alloc --backend perf", "-e alloc needs BPF"},
                                         {"--alloc-interval 1M", "needs allocations"},
                                         {"-e alloc --alloc-interval 0", "cannot be 0"},
                                         {"-e alloc --alloc-interval 2G", "cannot be 2G"}}) {
        const Outcome outcome = run(std::string("erecord ") + options + " -- touch ran");
        EXPECT_EQ(outcome.status, 125) << outcome;
        EXPECT_THAT(outcome.err, HasSubstr(cause));
    }
    EXPECT_FALSE(std::filesystem::exists(sandbox_.path("ran")));
}

}  // namespace
}  // namespace test
