// A file is used only where it is surely the one that ran.
#include <gmock/gmock.h>

#include "tests/perf_data/perf_script.h"

namespace test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

const std::string kWhole = ";main;run_spin;spin";

class PerfBinaries : public PerfTest {
protected:
    // Then another program takes its place.
    void record_app(const std::string& options) const {
        must(
            "cp $WORKLOADS/stacks app; mkdir kept; cp app kept/; perf record -q -o perf.data "
            "--no-bpf-event "
            "-e cpu-clock -F 999 --call-graph dwarf " +
            options +
            " -- ./app spin 100 >piped\n"
            "rm app; cp $WORKLOADS/chains app");
    }
};

TEST_F(PerfBinaries, AreFoundInPerfsCache) {
    record_app("");
    EXPECT_THAT(must("ereport folded perf.data"), HasSubstr(kWhole));
    EXPECT_THAT(must("cp perf.data copy; ereport folded copy"), HasSubstr(kWhole));
}

TEST_F(PerfBinaries, AreFoundByBuildIdAndAnotherBuildIsNeverUsed) {
    record_app("--no-buildid-cache");
    EXPECT_THAT(must("ereport folded perf.data -s kept"), HasSubstr(kWhole));
    const Outcome without = run("ereport folded perf.data");
    EXPECT_THAT(without.out, HasSubstr("app;[incomplete];app+0x"));
    EXPECT_THAT(without.out, Not(HasSubstr("_frame")));
    EXPECT_THAT(without.err, HasSubstr("stacks end in " + sandbox_.path("app").native()));
}

// Debian's debuginfod cannot be told to listen on loopback alone, so it gets a network of its own.
TEST_F(PerfBinaries, AreFetchedFromDebuginfod) {
    REQUIRE(run("unshare -rn ip link set lo up").status == 0, "network namespaces");
    record_app("--no-buildid-cache");
    sandbox_.write("inner.sh", R"(
        source "$SRC/tests/support/prelude.sh"
        ip link set lo up
        unset http_proxy HTTP_PROXY all_proxy ALL_PROXY
        debuginfod -d :memory: -c 1 -F kept >server.log 2>&1 &
        export DEBUGINFOD_URLS=http://127.0.0.1:8002
        await python3 -c 'import sys, urllib.request as r; r.urlopen(sys.argv[1])' \
            $DEBUGINFOD_URLS/buildid/$(build_id kept/app)/executable
        ereport folded perf.data)");
    EXPECT_THAT(must("PATH=$BUILD/bin:/usr/bin:$PATH unshare -rn bash inner.sh"),
                HasSubstr(kWhole));
}

TEST_F(PerfBinaries, ThatWereMissingAtTheImportNameItsLeavesLater) {
    record_app("--no-buildid-cache");
    must("ereport import -o profile.ecap; objcopy --only-keep-debug kept/app app.debug");
    EXPECT_THAT(must("ereport folded -s kept"), HasSubstr("app;[incomplete];spin"));
    const Outcome debug_only = run("ereport folded -s app.debug");
    EXPECT_THAT(debug_only.out, Not(HasSubstr(";spin")));
    EXPECT_THAT(debug_only.err, HasSubstr("a debug file alone cannot place the frames"));
    EXPECT_THAT(must("ereport folded perf.data -s app.debug"), HasSubstr("app;[incomplete];spin"));
}

TEST_F(PerfBinaries, WithoutABuildIdAreNotTakenForWhatHasTheirPathNow) {
    record_app("-o -");
    // As a copy of the recording would be.
    const Outcome outcome = run("touch piped; ereport folded piped -s kept");
    EXPECT_THAT(outcome.out, HasSubstr("app;[incomplete];app+0x"));
    EXPECT_THAT(outcome.out, Not(HasSubstr("_frame")));
    EXPECT_THAT(outcome.err, HasSubstr("record with --buildid-mmap"));
}

TEST_F(PerfBinaries, ThatWereReplacedDuringTheRecordingKeepTheirSamplesApart) {
    must(
        "cp $WORKLOADS/stacks app; perf record -q -o perf.data --no-bpf-event -e cpu-clock -F 999 "
        "-- "
        "sh -c './app spin 100; mv app old; cp $WORKLOADS/chains app; ./app 100'\n"
        "ereport import -o profile.ecap");
    const Recording recording(sandbox_);
    // perf has only the last one's build-id, and would name both by it.
    EXPECT_GE(recording.count(R"(^app;.*app\+0x)"), 50) << recording.show();
    EXPECT_GE(recording.count("^app;.*_frame$"), 50) << recording.show();
}

TEST_F(PerfBinaries, ThatWereReplacedAfterTheyRanDoNotGetTheNewBuildsNames) {
    for (const std::string how :
         {"cp $WORKLOADS/chains app", "cp $WORKLOADS/chains new; mv new app"}) {
        sandbox_.write("work", "./app spin 100; sleep 1; " + how);
        const std::string stacks = must(
            "cp $WORKLOADS/stacks app; perf record -q -o perf.data --no-bpf-event -N "
            "-e cpu-clock -k monotonic -F 999 -- sh work; ereport folded perf.data --comm app");
        EXPECT_THAT(stacks, HasSubstr("app;[incomplete];app+0x")) << how;
        EXPECT_THAT(stacks, Not(::testing::ContainsRegex(";(main|outer|middle|with)"))) << how;
    }
}

TEST_F(PerfBinaries, ThatWereOverwrittenAreNotUsedForARedirectedFile) {
    must(
        "cp $WORKLOADS/stacks app; perf record -q --no-bpf-event -e cpu-clock -F 999 -o - -- "
        "./app spin 50 >piped");
    EXPECT_THAT(must("ereport folded - <piped"), HasSubstr(";spin"));
    EXPECT_THAT(must("sleep 0.1; cp $WORKLOADS/chains app; ereport folded - <piped"),
                HasSubstr("app;[incomplete];app+0x"));
}

#ifdef __x86_64__
TEST_F(PerfBinaries, Of32BitProgramsHaveTheirOwnVdso) {
    must(
        "perf record -q -o perf.data --no-bpf-event -e cpu-clock -F 999 --call-graph dwarf -- "
        "stacks32 vdso 200; ereport import -o profile.ecap");
    const Recording recording(sandbox_);
    EXPECT_GE(recording.count(";main;run_vdso;"), 0.8 * recording.samples()) << recording.show();
}
#endif

}  // namespace

}  // namespace test
