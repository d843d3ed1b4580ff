// What needs a guest: the whole machine, and another CPU. Each test leaves its file among the
// cases, for the host's ereport to read as a colleague's.
#include <gmock/gmock.h>

#include "tests/perf_data/perf_script.h"
#include "tests/replay/cases_folder.h"

namespace test {
namespace {

class PerfGuest : public PerfTest {
protected:
    void SetUp() override {
        ASSERT_EQ(sandbox_.run("grep -qw erecord_guest=1 /proc/cmdline").status, 0)
            << "this test runs only in a guest of ./dev test-kernels";
        set_environment();
    }

    Agreement record_and_keep(const std::string& options) const {
        must(
            "setarch -R perf record -o perf.data -q --no-bpf-event --buildid-all -e cpu-clock -F "
            "499 " +
            options);
        const std::string folder = cases_folder() / "perf" /
                                   ::testing::UnitTest::GetInstance()->current_test_info()->name();
        must(kPerfScript + " >script; mkdir -p " + folder + "; cp -a .debug perf.data script " +
             folder);
        return compare();
    }
};

TEST_F(PerfGuest, WholeMachine) {
    const Agreement agreement = record_and_keep(
        "-a --all-cgroups -g -- sh -c 'mkdir /sys/fs/cgroup/shop; "
        "echo 0 >/sys/fs/cgroup/shop/cgroup.procs; sleep 0.2; stacks syscall 200; chains 400'");
    EXPECT_GE(agreement.whole_stacks, 100);
    const Recording recording(sandbox_);
    EXPECT_GE(recording.count("^swapper;.*idle"), 20) << recording.show();
    EXPECT_GE(recording.count("^stacks;.*;ksys_read;"), 30) << recording.show();
    EXPECT_THAT(must("ereport folded --by cgroup"),
                ::testing::ContainsRegex("/shop;.*;main;outer"));
}

TEST_F(PerfGuest, StackCopies) {
    EXPECT_GE(record_and_keep("--call-graph dwarf -- sh -c 'chains 300; stacks syscall 200'")
                  .whole_stacks,
              100);
}

// On the host, with nothing but what `perf archive` would bring.
using PerfHost = PerfTest;

TEST_F(PerfHost, ReadsWhatAGuestRecorded) {
    int files = 0;
    for (const auto& entry : std::filesystem::directory_iterator(cases_folder() / "perf")) {
        const std::string script = must(
            "rm -f profile.ecap; HOME=" + entry.path().native() +
            "; PERF_BUILDID_DIR=~/.debug ereport import ~/perf.data -o profile.ecap; cat ~/script");
        EXPECT_GE(expect_same_samples(script, sandbox_.path("profile.ecap")).whole_stacks, 100);
        ++files;
    }
    EXPECT_GT(files, 0);
}

}  // namespace
}  // namespace test
