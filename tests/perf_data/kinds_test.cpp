// Each kind of file that perf can record here, against `perf script`.
#include <gmock/gmock.h>

#include "tests/perf_data/perf_script.h"

namespace test {
namespace {

using ::testing::HasSubstr;

const std::string kRecord = "perf record -q -o perf.data --no-bpf-event -F 999 ";
// Two programs, one with threads and one in the kernel.
const std::string kWork = " -- sh -c 'stacks threads 30 2; stacks syscall 120; chains 120'";

struct Kind {
    std::string name;
    std::string options;
    size_t least_whole_stacks;
};

std::ostream& operator<<(std::ostream& stream, const Kind& kind) {
    return stream << kind.options;
}

class PerfKinds : public PerfTest, public ::testing::WithParamInterface<Kind> {};

TEST_P(PerfKinds, HaveTheSamplesAndStacksOfPerfScript) {
    const bool is_pipe = GetParam().options.find("-o -") != std::string::npos;
    // perf's unwinder often gives up where processes have a library at different addresses.
    const bool has_copies = GetParam().options.find("dwarf") != std::string::npos;
    must((has_copies ? "setarch -R " : "") + kRecord + GetParam().options + kWork +
         (is_pipe ? " >perf.data" : ""));
    const Agreement agreement = compare();
    EXPECT_GE(agreement.samples, 150);
    EXPECT_GE(agreement.kernel_stacks, 30);
    EXPECT_GE(agreement.whole_stacks, GetParam().least_whole_stacks);
    EXPECT_THAT(must("ereport check perf.data"), HasSubstr(": ok: "));
}

INSTANTIATE_TEST_SUITE_P(
    , PerfKinds,
    ::testing::Values(Kind{"flat", "-e cpu-clock", 0},
                      Kind{"frame_pointers", "-e cpu-clock -g", 60},
                      Kind{"dwarf", "-e cpu-clock --call-graph dwarf", 150},
                      Kind{"compressed", "-e cpu-clock -z --call-graph dwarf", 150},
                      Kind{"pipe", "-e cpu-clock --call-graph dwarf -o -", 150},
                      Kind{"threads", "-e cpu-clock -g --threads -z", 60},
                      Kind{"several_events",
                           "-e cpu-clock,page-faults/call-graph=dwarf,period=2/,context-switches "
                           "-g -d --sample-cpu",
                           30},
                      Kind{"group",
                           "-e '{cpu-clock,page-faults}:S' -g --buildid-mmap --no-inherit -T "
                           "-- stacks syscall 300 #",
                           0},
                      Kind{"overwritten", "-e cpu-clock -g --overwrite -k monotonic --all-cgroups",
                           60}),
    [](const auto& kind) { return kind.param.name; });

using PerfFiles = PerfTest;

TEST_F(PerfFiles, OfARunningProcessHaveWhatItHadMappedBefore) {
    must("stacks threads 60000 2 & await has_spun $! 50\n" + kRecord +
         "-e cpu-clock --call-graph dwarf -p $! -- bash -c \"$(declare -f has_spun cpu_ms); "
         "until has_spun $! $(($(cpu_ms $!) + 500)); do sleep 0.05; done\"");
    EXPECT_GE(compare().whole_stacks, 50);
}

TEST_F(PerfFiles, WithoutTimesKeepTheirSamplesAndSaySo) {
    must(kRecord + "-e cpu-clock --per-thread -- stacks spin 100; ereport import -o profile.ecap");
    EXPECT_EQ(Recording(sandbox_).samples(), std::stod(must("perf script -F ip | wc -l")));
    EXPECT_THAT(run("ereport").err, HasSubstr("perf stored no times"));
}

TEST_F(PerfFiles, HaveTracepointsByTheirNames) {
    must(
        "unshare -m sh -c \"mount -t tracefs none /sys/kernel/tracing; perf record -q -g "
        "--no-bpf-event -e sched:sched_process_exec -o - -- sh -c '/bin/true; /bin/true; :'\" "
        ">perf.data");
    EXPECT_THAT(must("ereport folded -e sched:sched_process_exec perf.data | "
                     "awk '/^true;/ { n += $NF } END { print n }'"),
                "2\n");
}

TEST_F(PerfFiles, ReadTheSameInTheNewFramingGzippedAndFromAPipe) {
    must(kRecord + "-e cpu-clock -z --call-graph dwarf -o - -- stacks spin 150 >old");
    const std::string stacks = must("ereport folded old");
    EXPECT_THAT(stacks, HasSubstr(";main;run_spin;spin"));
    must(R"(python3 -c 'import sys, writer
sys.stdout.buffer.write(writer.reframe(open("old", "rb").read()))' >new
        ! cmp -s old new || exit 1
        touch -r old new
        mkdir folder; gzip <new >folder/perf.data.gz)");
    for (const char* report : {"ereport folded new", "cat new | ereport folded -",
                               "cat new | ereport folded --to +1h -", "ereport folded folder",
                               "ereport pack old | ereport folded -", "ereport folded old new"}) {
        EXPECT_EQ(must(report), stacks) << report;
    }
}

TEST_F(PerfFiles, MarkWhereAFramePointerSkipsACaller) {
    must(kRecord + "-e cpu-clock -g -- chains 300; ereport import -o profile.ecap");
    const Recording recording(sandbox_);
    EXPECT_GE(recording.count(";main;outer;middle;with_frame$"), 20) << recording.show();
    EXPECT_TRUE(recording.all(";without_frame$", R"(;main;outer;\[skipped\];without_frame$)", 20));
    // Only in its first and last instructions has it no frame.
    EXPECT_EQ(recording.count(";outer;with_frame$"), 0);
}

TEST_F(PerfFiles, WithOnlyUserCallersDoNotHaveThemCallAKernelLeaf) {
    must(kRecord +
         "-e cpu-clock -g --user-callchains -- stacks syscall 100; ereport import -o profile.ecap");
    EXPECT_TRUE(Recording(sandbox_).all(";read;", R"(;read;\[kernel\][^;]*;[^;]+$)", 30));
}

TEST_F(PerfFiles, OfPerfStatAreRefused) {
    must("perf stat record -o perf.data -e page-faults -- true");
    EXPECT_THAT(run("ereport perf.data").err, HasSubstr("no event that takes samples"));
}

TEST_F(PerfFiles, InAFolderAreNeverLeftOutInSilence) {
    must("share ereport; mkdir all; " + kRecord +
         "-e cpu-clock -- stacks spin 20; cp perf.data all/");
    const Outcome barred = run("as_nobody ./ereport all");
    EXPECT_EQ(barred.status, 1);
    EXPECT_THAT(barred.err, HasSubstr("cannot open all/perf.data"));
    EXPECT_THAT(run("ereport import -o all/x.ecap; ereport all").err,
                HasSubstr("left out all/perf.data, as the folder has captures"));
}

TEST_F(PerfFiles, SayThatPerfRecordedNoCallers) {
    must(kRecord + "-e cpu-clock -- stacks spin 100; ereport import -o profile.ecap");
    EXPECT_TRUE(Recording(sandbox_).all(";spin$", R"(^stacks;\[incomplete\];spin$)", 30));
    EXPECT_THAT(must("ereport info perf.data"),
                HasSubstr("no_call_graph: perf recorded no callers; give it --call-graph dwarf"));
}

TEST_F(PerfFiles, LeaveTheirStackBytesOutOfTheCapture) {
    must(kRecord +
         "-e cpu-clock --call-graph dwarf,65528 -- env -i SECRET=hunter2hunter2 "
         "\"$WORKLOADS/stacks\" spin 50; ereport import -o profile.ecap");
    EXPECT_EQ(run("grep -c hunter2 perf.data").status, 0);
    EXPECT_EQ(
        run("zstd -dc profile.ecap >plain; grep -c stacks plain >&2 && grep -c hunter2 plain").out,
        "0\n");
}

TEST_F(PerfFiles, TellTheTrueStartWherePerfStoredItsClock) {
    const std::string start = must("date -u +%FT%H; " + kRecord +
                                   "-e cpu-clock -k monotonic -- stacks spin 20; date -u +%FT%H; "
                                   "touch -d 2020-01-01 perf.data");
    const std::string info = must("ereport info perf.data");
    EXPECT_THAT(info,
                ::testing::AnyOf(HasSubstr(start.substr(0, 13)), HasSubstr(start.substr(14, 13))));
    EXPECT_THAT(info, ::testing::Not(HasSubstr("guess")));
}

}  // namespace
}  // namespace test
