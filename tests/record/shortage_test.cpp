#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cstdlib>

#include "tests/support/recording.h"

namespace test {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

const std::string kWholeTwin = kToMain + "twin_run;alpha_work;spin";
const std::string kOtherDiagnoses = "bad_alloc|kptr_restrict|sudo|as root|Linux [0-9]|BTF|no such";

// The parameter says what fails, and in which kind of recording.
class Sweep : public RecorderTest, public ::testing::WithParamInterface<std::string> {
protected:
    static std::string call() { return GetParam().substr(0, GetParam().find('_')); }

    Outcome record_failing(int nth) const {
        const std::map<std::string, std::string> recordings = {
            {"command", "-- alpha 20"},
            {"perf", "--backend perf -- alpha 20"},
            {"attach",
             "-p $target --duration 40ms --rotate 1h --keep 1 -o part --args --embed-symbols "
             "--off-cpu && mv part-*.ecap profile.ecap"}};
        return run(fmt::format(
            "rm -f fired calls *.ecap*\n{}"
            "SCARCE='{} {}' LD_PRELOAD=$WORKLOADS/scarce.so erecord -F 999 {}",
            GetParam().ends_with("attach") ? "alpha 60000 & target=$!; await runs $! alpha\n" : "",
            call(), nth, recordings.at(GetParam().substr(call().size() + 1))));
    }

    // Returns the whole stacks in it.
    double expect_right_or_marked(const Outcome& outcome) const {
        const Recording recording(sandbox_);
        EXPECT_EQ(recording.text("/clean_end"), "true");
        EXPECT_EQ(recording.text("/captures/0/backend"),
                  GetParam().ends_with("perf") ? "perf" : "bpf");
        EXPECT_EQ(recording.count(R"(\[jit)"), 0) << recording.show();
        if (outcome.err.find("warning: erecord ran out of") == std::string::npos) {
            EXPECT_TRUE(recording.all("alpha_work|;spin|;alpha\\+", kToMain + "twin_run;", 0));
            EXPECT_EQ(recording.lost(), 0);
            EXPECT_LE(recording.count("incomplete"), 2) << recording.show();
        } else {
            EXPECT_TRUE(recording.all(kInSpin, kWholeTwin + R"(|^alpha;\[incomplete\];)", 0));
        }
        return recording.count(kWholeTwin);
    }
};

TEST_P(Sweep, EachFailureEndsInARightCaptureAMarkedOneOrTheTrueCause) {
    // There are thousands of allocations, so all but `./dev test-exhaustive` take a sample of them.
    const int step = call() != "alloc" || std::getenv("ERECORD_TEST_EVERY_ALLOCATION") ? 1 : 61;
    int refusals = 0;
    double whole = 0;
    for (int nth = 1;; nth += step) {
        const Outcome outcome = record_failing(nth);
        SCOPED_TRACE(::testing::Message() << call() << " " << nth << ": " << outcome);
        EXPECT_THAT(outcome.err, Not(ContainsRegex(kOtherDiagnoses)));
        if (outcome.status == 125) {
            ++refusals;
            EXPECT_THAT(outcome.err,
                        ContainsRegex(call() == "open" ? "Too many open files\n.*ulimit -n"
                                                       : "Cannot allocate memory\n.*hint"));
        } else if (outcome.status == 0) {
            whole += expect_right_or_marked(outcome);
        } else {
            ADD_FAILURE() << "neither a capture nor a refusal";
        }
        if (!exists(sandbox_.path("fired"))) {
            EXPECT_EQ(outcome.status, 0);
            break;
        }
    }
    EXPECT_GE(refusals, 2);
    EXPECT_GE(whole, 20);
}

FOR_EACH(Sweep, "open_command", "open_perf", "open_attach", "mmap_command", "mmap_perf",
         "mmap_attach", "alloc_command", "alloc_perf", "alloc_attach");

class UnwindDataSweep : public Sweep {};

// The sweep above takes too few of these to be sure of meeting each frame's.
TEST_P(UnwindDataSweep, ARowThatCouldNotBeReadIsNotTakenForAMissingOne) {
    constexpr int kFewerThanARowTakes = 7;
    int warnings = 0;
    for (int nth = 1; nth == 1 || exists(sandbox_.path("fired")); nth += kFewerThanARowTakes) {
        const Outcome outcome = record_failing(nth);
        SCOPED_TRACE(::testing::Message() << nth << ": " << outcome);
        ASSERT_EQ(outcome.status, 0);
        expect_right_or_marked(outcome);
        warnings += outcome.err.find("ran out of memory") != std::string::npos;
    }
    EXPECT_GE(warnings, 5);
}

FOR_EACH(UnwindDataSweep, "libdw_perf");

class Descriptors : public RecorderTest {
protected:
    // Each copy is a file of its own, which the recorder must open.
    static std::string with_plugins(int count) {
        return fmt::format(
            "tee {{0..{0}}}.so <$WORKLOADS/alpha.so >/dev/null\n"
            "crowd plugins $(({0} + 1)) 60000 & target=$!; await test -e ready\n",
            count - 1);
    }
};

TEST_F(Descriptors, AreEnoughForAProcessWithMoreLibrariesThanTheLimit) {
    const Recording recording =
        record(with_plugins(300) + "ulimit -n 128; record_for_cpu_ms 600 $target -F 999 2>said");
    EXPECT_TRUE(recording.all(kInSpin, kToMain + "run_plugins;twin_run;alpha_work;spin", 400));
    EXPECT_THAT(sandbox_.read("said"), Not(HasSubstr("warning")));
}

TEST_F(Descriptors, AreEnoughForMorePidsThanTheLimitAndTheLastToEndEndsTheRecording) {
    const Recording recording = record(R"(
        mkfifo go
        sh -c 'read x <go; exec alpha 200' & last=$!
        for i in {1..200}; do sleep 60 & sleepers+=($!); done
        (ulimit -n 100; exec erecord -F 999 -p "${sleepers[*]::100} $last ${sleepers[*]:100}") &
        recorder=$!
        await test -s profile.ecap
        kill "${sleepers[@]}"
        wait "${sleepers[@]}" || true
        echo >go
        wait $recorder)");
    EXPECT_TRUE(recording.all(kInSpin, kWholeTwin, 130));
}

TEST_F(Descriptors, AreEnoughToSignalEveryDescendant) {
    const Outcome outcome = run(R"sh(
        set +m; sleep 60 & stranger=$!
        (ulimit -n 100; exec erecord -- crowd sleepers 300 >pids) & recorder=$!
        all_born() { (($(wc -l <pids) == 300)); }
        await all_born
        kill -TERM $recorder; wait $recorder
        is_gone() { [[ ! -e /proc/$1/exe ]]; }
        for pid in $(<pids); do await is_gone $pid; done
        kill $stranger)sh");
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_THAT(outcome.err, Not(HasSubstr("may not have got")));
}

TEST_F(Descriptors, RunningOutMidwayIsNamedAndOutlasted) {
    const Recording recording = record(R"sh(
        mkdir out; mkfifo go
        sh -c 'read x <go; exec alpha 60000' & target=$!
        erecord -F 999 -p $target --rotate 300ms -o out/part 2>said & recorder=$!
        has_files() { (($(ls out | wc -l) >= $1)); }
        await has_files 2
        # Fewer than it has open for good, so no eviction can make room.
        limit=$(ulimit -Hn)
        for fd in /proc/$recorder/fd/*; do
            [[ $(readlink $fd) != / ]] || echo ${fd##*/}
        done | sort -n >spares
        prlimit --pid $recorder --nofile=$(($(sed -n 6p spares) + 1)):$limit
        echo >go
        await grep -q 'ulimit -n' said
        await has_files $(($(ls out | wc -l) + 2))
        prlimit --pid $recorder --nofile=$limit
        is_whole_again() { ereport folded out/*.ecap | grep 'main;twin_run;alpha_work;spin'; }
        await is_whole_again
        kill -INT $recorder; wait $recorder
        cat out/*.ecap >profile.ecap)sh");
    EXPECT_TRUE(recording.all(kInSpin, kWholeTwin + R"(|\[incomplete\])", 1));
    EXPECT_EQ(recording.count(R"(\[jit)"), 0);
    EXPECT_GT(recording.number("/stacks/incomplete"), 0);
    EXPECT_THAT(sandbox_.read("said"), Not(ContainsRegex(kOtherDiagnoses)));
}

TEST_F(Descriptors, RotatedFilesWaitForThemAndLoseNothing) {
    const Recording recording = record(R"sh(
        mkdir out; alpha 60000 & target=$!
        erecord -F 999 -p $target --rotate 200ms -o out/part 2>said & recorder=$!
        has_file() { ls out/*.ecap; }
        await has_file
        prlimit --pid $recorder --nofile=3:
        await grep -q 'ulimit -n is 3' said
        await has_spun $target $(($(cpu_ms $target) + 500))
        prlimit --pid $recorder --nofile=1024:
        kill -INT $recorder; wait $recorder
        ereport check out/*; cat out/* >profile.ecap)sh");
    EXPECT_EQ(recording.lost(), 0);
    EXPECT_GE(recording.count(kWholeTwin), 400);
    EXPECT_THAT(sandbox_.read("said"), HasSubstr(recording.text("/samples") + " samples in"));
}

TEST_F(Descriptors, AFlightRecorderWithoutThemAsksForTheSignalAgain) {
    const Recording recording = record(R"sh(
        mkdir out; alpha 60000 & target=$!
        erecord -F 999 -p $target --flight 1m -o out/part 2>said & recorder=$!
        await grep -q USR1 said
        await has_spun $target $(($(cpu_ms $target) + 200))
        prlimit --pid $recorder --nofile=3:
        kill -USR1 $recorder
        await grep -q 'send SIGUSR1 again' said
        prlimit --pid $recorder --nofile=1024:
        kill -INT $recorder; wait $recorder
        mv out/* profile.ecap)sh");
    EXPECT_GE(recording.count(kWholeTwin), 130);
}

TEST_F(Descriptors, AreEnoughToEmbedTheNamesOfStacksThatTheKernelWalked) {
    const Recording recording = record(
        with_plugins(150) +
        "ulimit -n 128; record_for_cpu_ms 1500 $target -F 999 --unwind kernel --embed-symbols\n"
        "rm *.so");
    EXPECT_GE(recording.count("run_plugins;twin_run;alpha_work;spin"), 1000);
    EXPECT_EQ(recording.count(R"(;[0-9]+\.so\+0x)"), 0) << recording.show(R"(\.so\+0x)");
}

TEST_F(Descriptors, TooFewToStartAreNamedAtEveryLimit) {
    int limit = 5;
    for (;; limit += 3) {
        const Outcome outcome = run(fmt::format("ulimit -n {}; erecord -F 999 -- alpha 20", limit));
        EXPECT_THAT(outcome.err, Not(ContainsRegex(kOtherDiagnoses))) << limit;
        if (outcome.status == 0) {
            break;
        }
        ASSERT_EQ(outcome.status, 125) << outcome;
        ASSERT_THAT(outcome.err, HasSubstr(fmt::format("ulimit -n is {}", limit)));
    }
    EXPECT_GT(limit, 10);
}

class AddressSpace : public RecorderTest {};

TEST_F(AddressSpace, ALibraryThatDoesNotFitStaysThatLibraryAndTheLimitIsNamed) {
    const Recording recording = record(R"(
        cp $WORKLOADS/{alpha,beta}.so .; truncate -s 1G alpha.so
        (ulimit -v 400000; erecord -F 999 -- plugins 1 200 ./alpha.so ./beta.so 2>said)
        ereport top 2>told)");
    EXPECT_TRUE(recording.all(R"(alpha\.so)", R"(^plugins;\[incomplete\];alpha\.so\+0x)", 130));
    EXPECT_TRUE(recording.all(kInSpin, kToMain + "host_beta;twin_run;beta_work;spin", 130));
    EXPECT_EQ(recording.count(R"(\[jit)"), 0);
    for (const char* messages : {"said", "told"}) {
        EXPECT_THAT(sandbox_.read(messages),
                    AllOf(HasSubstr("alpha.so"), HasSubstr("ulimit -v is 400000"),
                          Not(ContainsRegex(kOtherDiagnoses))));
    }
}

TEST_F(AddressSpace, LibrariesThatFitOnlyInTurnAreAllRead) {
    const Recording recording = record(R"(
        for i in {0..5}; do cp $WORKLOADS/alpha.so $i.so; truncate -s 100M $i.so; done
        ulimit -v 400000; erecord -F 999 -- crowd plugins 6 300)");
    EXPECT_TRUE(recording.all(kInSpin, kToMain + "run_plugins;twin_run;alpha_work;spin", 200));
}

TEST_F(AddressSpace, TooLittleToStartIsNamedAtEveryLimit) {
    int refusals = 0;
    for (int limit = 14'000;; limit += 2'000) {
        const Outcome outcome = run(fmt::format("ulimit -v {}; erecord -F 999 -- alpha 20", limit));
        EXPECT_THAT(outcome.err, Not(ContainsRegex(kOtherDiagnoses))) << limit;
        if (outcome.status == 0) {
            break;
        }
        // Below some limit the dynamic loader gives up before erecord runs.
        if (refusals != 0 || outcome.status != 127) {
            ++refusals;
            ASSERT_EQ(outcome.status, 125) << outcome;
            ASSERT_THAT(outcome.err, HasSubstr(fmt::format("ulimit -v is {}", limit)));
        }
    }
    EXPECT_GE(refusals, 2);
}

TEST_F(AddressSpace, AFlightRecorderThatOutgrowsItKeepsLessAndGoesOn) {
    // Each brief process brings a command line that does not compress.
    const Recording recording = record(R"sh(
        mkdir out; mkfifo go; head -c 4M /dev/urandom | base64 -w 60000 >noise
        erecord -F 999 --flight 1h --args -o out/part 2>said -- sh -c '
            read x <go
            for turn in $(seq 8); do xargs -n 1 stacks spin 3 0 <noise; done
            alpha 200' & recorder=$!
        await grep -q USR1 said
        prlimit --pid $recorder --as=$(awk '/VmSize/ { print $2 * 1024 }' /proc/$recorder/status)
        echo >go; wait $recorder
        mv out/* profile.ecap)sh");
    EXPECT_EQ(recording.text("/clean_end"), "true");
    EXPECT_THAT(sandbox_.read("said"),
                AllOf(HasSubstr("memory holds less than the --flight"), HasSubstr("ulimit -v")));
    EXPECT_GT(recording.samples(), 0);
}

TEST_F(AddressSpace, RunningOutMidwayIsNamedAndOutlasted) {
    const Recording recording = record(R"sh(
        recursion tree 600000 & target=$!
        erecord -F 9999 --unwind recorder -p $target 2>said & recorder=$!
        await test -s profile.ecap
        prlimit --pid $recorder --as=$(awk '/VmSize/ { print $2 * 1024 }' /proc/$recorder/status)
        await grep -q 'ran out of memory.*ulimit -v' said
        has_grown() { (($(stat -c %s profile.ecap) > $1)); }
        await has_grown $(($(stat -c %s profile.ecap) + 20000))
        kill -INT $recorder; wait $recorder)sh");
    EXPECT_EQ(recording.text("/clean_end"), "true");
    EXPECT_TRUE(recording.all(";rights_", kToMain + "((left|right);){16}rights_", 1000));
}

}  // namespace
}  // namespace test
