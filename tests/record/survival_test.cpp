#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/support/recording.h"

namespace test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class ClosedStreams : public RecorderTest {};

TEST_F(ClosedStreams, StayClosedForTheCommandAndLeaveTheCaptureWhole) {
    const Recording recording = record(R"(erecord <&- >&- 2>&- -- sh -c '
        for stream in 0 1 2; do test ! -e /proc/$$/fd/$stream || exit; done; stacks spin 100')");
    EXPECT_EQ(recording.text("/clean_end"), "true");
}

class Killed : public RecorderTest {};

TEST_F(Killed, AllButTheLastMomentReadsWithKernelNames) {
    const Recording recording = record(R"(
        stacks syscall 60000 & target=$!
        erecord -F 999 --unwind kernel -p $target &
        await test -s profile.ecap
        sleep 3.3
        kill -KILL $!)");
    EXPECT_EQ(recording.text("/clean_end"), "false");
    EXPECT_GE(recording.number("/duration_s"), 3.3 - 1.5);
    EXPECT_TRUE(recording.all(";read_zero", kToMain + "run_syscall;.*;vfs_read;read_zero", 100));
}

TEST_F(Killed, NothingStaysInTheKernelAndTheCommandRunsOn) {
    REQUIRE(run("command -v bpftool").status == 0, "bpftool");
    must(R"(
        erecord -- sh -c 'echo $$ >pid; exec stacks spin 20000' & recorder=$!
        await test -s pid -a -s profile.ecap
        target=$(<pid)
        trap 'kill $target' EXIT
        # A descriptor that is open only for a moment may be gone by the time it is read.
        cat /proc/$recorder/fdinfo/* >descriptors || true
        objects=$(sed -n 's/^\(prog\|map\)_id:\s*/\1 show id /p' descriptors | sort -u)
        grep -q prog <<<"$objects"
        kill -KILL $recorder
        is_gone() { ! bpftool "$@"; }
        while read -ra object; do await is_gone "${object[@]}"; done <<<"$objects"
        await has_spun $target $(($(cpu_ms $target) + 100)))");
}

TEST_F(Killed, PoliteSignalsEndTheFileCleanly) {
    for (const std::string signal : {"INT", "TERM", "HUP"}) {
        const Recording recording = record(fmt::format(R"(
            rm -f profile.ecap
            stacks spin 60000 & target=$!
            erecord -F 999 -p $target &
            await test -s profile.ecap
            await has_spun $target $(($(cpu_ms $target) + 100))
            kill -{} $!
            wait $!
            kill -0 $target)",
                                                       signal));
        EXPECT_EQ(recording.text("/clean_end"), "true") << signal;
        EXPECT_GE(recording.count(";spin"), 50) << signal;
    }
}

TEST_F(Killed, ControlCEndsTheCommandAndTheFile) {
    const Outcome outcome = run(R"(
        erecord -F 999 -- stacks spin 60000 &
        await has_samples
        kill -INT -- -$!
        wait $!)");
    EXPECT_EQ(outcome.status, 128 + SIGINT) << outcome;
    EXPECT_EQ(Recording(sandbox_).text("/clean_end"), "true");
}

class Disk : public RecorderTest {
protected:
    // The target's stacks are nearly all different, so the capture grows by several KiB a second.
    Outcome attach(const std::string& script) const {
        return run("recursion tree 100000 & target=$!\n" + script);
    }

    void expect_failure_with_a_readable_start(const Outcome& outcome,
                                              const std::string& cause) const {
        EXPECT_EQ(outcome.status, 125) << outcome;
        EXPECT_THAT(outcome.err, HasSubstr(cause));
        const Recording recording(sandbox_);
        EXPECT_EQ(recording.text("/clean_end"), "false");
        EXPECT_TRUE(recording.all(";rights_", kToMain + "((left|right);){16}rights_", 1));
    }
};

TEST_F(Disk, AFullOneEndsTheRecording) {
    const Outcome outcome = attach(R"(mkdir small; unshare --mount sh -c "
        mount -t tmpfs -o size=20k none small
        erecord -F 999 -p $target --duration 60 -o small/profile.ecap
        status=\$?; cp small/profile.ecap .; exit \$status")");
    expect_failure_with_a_readable_start(outcome, "No space left");
}

TEST_F(Disk, AFileSizeLimitEndsTheRecording) {
    expect_failure_with_a_readable_start(
        attach("ulimit -f 20; erecord -F 999 -p $target --duration 60"), "File too large");
}

TEST_F(Disk, AClosedPipeEndsTheRecording) {
    expect_failure_with_a_readable_start(
        attach("erecord -F 999 -p $target --duration 60 -o - | head -c 20000 >profile.ecap\n"
               "exit ${PIPESTATUS[0]}"),
        "Broken pipe");
}

TEST_F(Disk, AFailureAtAnyWriteIsToldAndKeepsWhatCameBefore) {
    for (const std::string fault : {"fail", "tear"}) {
        for (int nth = 1;; nth++) {
            SCOPED_TRACE(fmt::format("{} {}", fault, nth));
            const Outcome outcome = attach(fmt::format(
                "rm -f fired profile.ecap\n"
                "WRITE_FAULT='{} {}' LD_PRELOAD=faulty_writes.so LD_LIBRARY_PATH=$WORKLOADS "
                "erecord -F 999 -p $target --duration 1200ms",
                fault, nth));
            if (!exists(sandbox_.path("fired"))) {
                EXPECT_EQ(outcome.status, 0) << outcome;
                EXPECT_GT(nth, 2);
                break;
            }
            ASSERT_EQ(outcome.status, 125) << outcome;
            EXPECT_THAT(outcome.err, AllOf(HasSubstr("profile.ecap"), HasSubstr("Input/output")));
            // The file's header and its first chunk may each take a write.
            if (nth > 2) {
                EXPECT_EQ(Recording(sandbox_).text("/clean_end"), "false");
            }
        }
    }
}

TEST_F(Disk, ShortAndInterruptedWritesLoseNothing) {
    const Recording recording = record(
        "WRITE_FAULT='short 7' LD_PRELOAD=$WORKLOADS/faulty_writes.so "
        "erecord -F 999 -- recursion tree 300\n"
        "ereport check profile.ecap");
    EXPECT_EQ(recording.text("/clean_end"), "true");
    EXPECT_GE(recording.count(";rights_"), 200);
}

TEST_F(Disk, AStalledOneNeverHoldsUpTheTargetAndEverySampleIsAccountedFor) {
    const Recording recording = record(R"(
        WRITE_FAULT='stall 3' LD_PRELOAD=$WORKLOADS/faulty_writes.so erecord -F 999 \
            --map-size ring=256K -- launch timed cpu recursion tree 4000 &
        await test -s cpu
        test -e fired
        touch resume
        wait $!)");
    EXPECT_NEAR(recording.number("/taken"), samples_due(999), 0.1 * samples_due(999));
    EXPECT_EQ(recording.text("/clean_end"), "true");
}

class Distrust : public RecorderTest {};

TEST_F(Distrust, ASymlinkAtTheOutputPathIsNotWrittenThrough) {
    for (const std::string link : {"profile.ecap", "profile.ecap.old"}) {
        const Outcome outcome =
            run("rm -f profile.*; echo precious >victim; touch profile.ecap\n"
                "ln -sf victim " +
                link + "; erecord -- true");
        EXPECT_EQ(sandbox_.read("victim"), "precious\n") << outcome;
    }
    run("rm -f profile.*; ln -s absent profile.ecap; erecord -- true");
    EXPECT_FALSE(exists(sandbox_.path("absent")));
}

TEST_F(Distrust, ALibraryTruncatedWhileMappedDoesNotStopTheRecorder) {
    // The recorder has opened the library by the time that it shrinks, and needs more of it after.
    const Recording recording = record(R"(
        cp $WORKLOADS/alpha.so $WORKLOADS/beta.so .
        erecord -F 3999 -- sh -c '
            ulimit -c 0
            for size in 9000 8192 4096 64 0; do
                cp $WORKLOADS/alpha.so .
                plugins 1000 20 ./alpha.so ./beta.so & sleep 0.15
                truncate -s $size alpha.so; sleep 0.05; kill $!; wait
            done
            alpha 100')");
    EXPECT_EQ(recording.text("/clean_end"), "true");
    EXPECT_GE(recording.count("^alpha;.*alpha_work"), 250);
}

TEST_F(Distrust, ScrambledUnwindDataAndSectionHeadersDoNotStopTheRecorder) {
    const Recording recording = record(R"(
        /usr/bin/python3 $SRC/tests/workloads/scramble.py $WORKLOADS/stacks 60
        erecord -F 3999 --unwind kernel -- sh -ec '
            for program in scrambled-*; do ./$program qsort 8; done; alpha 100')");
    EXPECT_GE(recording.count("^scrambled"), 60 * 8 * 2);
    EXPECT_TRUE(recording.all("alpha_work", kToMain + "twin_run;alpha_work", 250));
}

TEST_F(Distrust, AProcessNameStaysText) {
    const Recording recording = record(R"(
        name=$'a;b\n\e[2J\xff c'
        cp $WORKLOADS/alpha "$name"
        erecord -F 999 -- "./$name" 100 2>summary
        ereport folded | iconv -f UTF-8 -t UTF-8 >folded)");
    EXPECT_TRUE(recording.all("alpha_work", kToMain + "twin_run;alpha_work", 60));
    EXPECT_THAT(sandbox_.read("folded") + sandbox_.read("summary"), Not(HasSubstr("\x1b")));
}

class Privacy : public RecorderTest {
protected:
    std::string capture_with(const std::string& options) const {
        const Recording recording = record(
            "export TOKEN=secret-in-environment\n"
            "erecord -F 999 " +
            options + " -- stacks secret 200 0 secret-in-arguments");
        EXPECT_GE(recording.count(";run_secret;spin"), 130);
        return must("zstd -dc profile.ecap");
    }
};

TEST_F(Privacy, StackEnvironmentAndArgumentsStayOutOfTheCapture) {
    for (const std::string way : {"recorder", "kernel"}) {
        EXPECT_THAT(capture_with("--unwind " + way),
                    AllOf(HasSubstr("workloads/stacks"), Not(HasSubstr("secret-"))));
    }
}

TEST_F(Privacy, ArgsOptsInToArgumentsAlone) {
    EXPECT_THAT(capture_with("--args"),
                AllOf(HasSubstr("secret-in-arguments"), Not(HasSubstr("secret-in-environment")),
                      Not(HasSubstr("secret-on-stack"))));
    EXPECT_THAT(must("ereport info profile.ecap"),
                ::testing::ContainsRegex("arguments|command line"));
}

}  // namespace
}  // namespace test
