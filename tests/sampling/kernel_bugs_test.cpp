#include "record/source/kernel_bugs.h"

#include <gmock/gmock.h>

#include "tests/support/recording.h"

namespace test {
namespace {

using erecord::KernelPath;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

struct Strings {
    std::string release;
    std::string version = "#1 SMP PREEMPT_DYNAMIC Tue Jul 11 23:51:29 UTC 2023";
    std::string signature;
};

Strings debian(const std::string& release, const std::string& package) {
    const bool is_real_time = release.find("-rt-") != std::string::npos;
    return {release, std::string("#1 SMP ") + (is_real_time ? "PREEMPT_RT" : "PREEMPT_DYNAMIC") +
                         " Debian " + package + " (2023-05-08)"};
}

Strings ubuntu(const std::string& release, const std::string& signature) {
    return {release, "#41~22.04.2-Ubuntu SMP PREEMPT_DYNAMIC Mon Jun  3 11:32:55 UTC 2",
            "Ubuntu " + signature + "\n"};
}

class KernelBugs : public ::testing::Test {
protected:
    void SetUp() override {
        root_.must("mkdir -p boot proc/sys/kernel; echo 127 >proc/sys/kernel/perf_event_max_stack");
    }

    // The description and the cure, or nothing.
    std::string find(const Strings& kernel, KernelPath path = KernelPath::kBpfSampling) const {
        root_.write("proc/version_signature", kernel.signature);
        const auto bug =
            find_kernel_bug(path, {kernel.release, kernel.version, root_.path(), machine_});
        return bug ? bug->description + "; " + bug->cure : "";
    }

    void expect_sides(KernelPath path, const std::string& harm,
                      const std::vector<Strings>& affected,
                      const std::vector<Strings>& safe) const {
        for (const Strings& kernel : affected) {
            EXPECT_THAT(find(kernel, path), HasSubstr(harm)) << kernel.release;
        }
        for (const Strings& kernel : safe) {
            EXPECT_EQ(find(kernel, path), "") << kernel.release;
        }
    }

    Sandbox root_;
    std::string machine_ = "x86_64";
};

TEST_F(KernelBugs, OnlyArm64CopiesTheStackOfAnExitingProcess) {
    const std::vector<Strings> unfixed = {{"5.10.238"}, {"5.15.185"}, {"6.1.141"}, {"6.8.12"}};
    expect_sides(KernelPath::kPerfInKernelCode, "", {}, unfixed);
    machine_ = "aarch64";
    expect_sides(KernelPath::kPerfInKernelCode, "process that is exiting", unfixed,
                 {{"5.10.239"}, {"6.1.142"}, {"6.12.35"}, {"6.15.4"}, {"6.16.1"}});
}

TEST_F(KernelBugs, TheUsercopyHangHasExactBounds) {
    expect_sides(KernelPath::kBpfSampling, "can hang",
                 {{"5.19.0"}, {"6.0.19"}, {"6.1.35"}, {"6.2.0"}, {"6.2.16"}, {"6.3.0"}, {"6.3.9"}},
                 {{"5.18.19"}, {"6.1.36"}, {"6.1.100"}, {"6.3.10"}, {"6.4.0"}, {"7.0.0"}});
}

TEST_F(KernelBugs, DebianTellsItsPatchLevelInItsVersion) {
    expect_sides(
        KernelPath::kBpfSampling, "can hang",
        {debian("5.19.0-2-amd64", "5.19.11-1"), debian("6.1.0-9-amd64", "6.1.27-1"),
         debian("6.3.0-1-amd64", "6.3.7-1")},
        {debian("5.18.0-4-amd64", "5.18.16-1"), debian("6.1.0-10-amd64", "6.1.37-1"),
         debian("6.1.0-0.deb11.11-amd64", "6.1.38-4~bpo11+1"), debian("6.3.0-2-amd64", "6.3.11-1"),
         debian("6.12.111+deb12-cloud-amd64", "6.12.111-1~deb12u1")});
    EXPECT_THAT(find(debian("6.1.0-9-amd64", "6.1.27-1")),
                AllOf(HasSubstr("Linux 6.1.27 "), HasSubstr("to 6.1.36")));
}

TEST_F(KernelBugs, UbuntuTellsItsPatchLevelInItsSignature) {
    expect_sides(KernelPath::kBpfSampling, "can hang",
                 {ubuntu("5.19.0-43-generic", "5.19.0-43.44~22.04.1-generic 5.19.17"),
                  ubuntu("6.1.0-1015-oem", "6.1.0-1015.15-oem 6.1.29"),
                  ubuntu("6.2.0-39-generic", "6.2.0-39.40-generic 6.2.16")},
                 {ubuntu("5.15.0-91-generic", "5.15.0-91.101-generic 5.15.131"),
                  ubuntu("6.1.0-1036-oem", "6.1.0-1036.36-oem 6.1.57"),
                  ubuntu("6.5.0-41-generic", "6.5.0-41.41~22.04.2-generic 6.5.13")});
}

TEST_F(KernelBugs, AmazonLinuxTellsItsPatchLevelInItsRelease) {
    expect_sides(KernelPath::kBpfSampling, "can hang",
                 {{"6.1.25-37.47.amzn2023.x86_64"}, {"6.1.34-59.116.amzn2023.x86_64"}},
                 {{"5.10.184-175.731.amzn2.x86_64"}, {"6.1.38-59.109.amzn2023.x86_64"}});
}

TEST_F(KernelBugs, AnUntoldPatchLevelCountsAsAffected) {
    expect_sides(KernelPath::kBpfSampling, "patch level is unknown",
                 {{"6.1.0-40-custom"},
                  ubuntu("6.1.0-1036-oem", "6.5.0-41.41-generic 6.5.13"),
                  {"2.6.61-9-amd64"},
                  {"homemade"}},
                 {{"6.8.0-40-custom"}});
}

TEST_F(KernelBugs, OnlyProofThatHardeningIsOffClearsAKernel) {
    const Strings kernel{"6.2.16"};
    root_.write("boot/config-6.2.16", "CONFIG_BPF=y\n");
    EXPECT_NE(find(kernel), "");
    root_.write("boot/config-6.2.16", "CONFIG_BPF=y\n# CONFIG_HARDENED_USERCOPY is not set\n");
    EXPECT_EQ(find(kernel), "");
    root_.must("echo CONFIG_HARDENED_USERCOPY=y | gzip >proc/config.gz");
    EXPECT_NE(find(kernel), "");

    root_.write("proc/cmdline", "quiet hardened_usercopy=off\n");
    EXPECT_EQ(find(kernel), "");
    for (const char* line :
         {"hardened_usercopy=off hardened_usercopy=on", "quiet -- hardened_usercopy=off"}) {
        root_.write("proc/cmdline", line);
        EXPECT_NE(find(kernel), "") << line;
    }
    root_.must("gzip <boot/config-6.2.16 >proc/config.gz; rm boot/*");
    EXPECT_EQ(find(kernel), "");
}

TEST_F(KernelBugs, TheRingsLockHarmsOnlyRealTimeKernels) {
    const auto real_time = [](const char* release) {
        return Strings{release, "#1 SMP PREEMPT_RT"};
    };
    expect_sides(KernelPath::kBpfSampling, "PREEMPT_RT",
                 {debian("6.1.0-26-rt-amd64", "6.1.112-1"), real_time("6.1.114-rt44"),
                  real_time("6.6.83-rt52"), real_time("6.11.5-rt7")},
                 {debian("6.1.0-26-amd64", "6.1.112-1"), debian("6.1.0-27-rt-amd64", "6.1.115-1"),
                  real_time("6.6.84-rt52"), real_time("6.11.6-rt7"), real_time("6.12.0")});
}

TEST_F(KernelBugs, SleepersOverrunTheBufferOnlyWhereStacksMayBeDeeper) {
    EXPECT_EQ(find({"6.1.190"}, KernelPath::kListingSleepers), "");
    root_.write("proc/sys/kernel/perf_event_max_stack", "128\n");
    expect_sides(KernelPath::kListingSleepers, "perf_event_max_stack",
                 {{"6.1.190"}, {"6.6.159"}, {"6.12.108"}, {"6.18.49"}, {"7.2.3"}},
                 {{"6.1.191"}, {"6.6.160"}, {"6.12.109"}, {"6.18.50"}, {"7.2.4"}, {"7.3.0"}});
}

TEST_F(KernelBugs, SleepersAreNotListedWhereTheirStacksMayBeFreed) {
    expect_sides(KernelPath::kListingSleepers, "freed stack", {{"5.10.29"}, {"5.11.1"}},
                 {{"5.10.30"}, {"5.12.1"}, {"5.15.1"}});
}

TEST_F(KernelBugs, ClosingCgroupEventsHasExactBounds) {
    expect_sides(KernelPath::kPerfOnCgroup, "cgroup",
                 {{"6.6.87"},
                  {"6.6.144"},
                  {"6.12.23"},
                  {"6.12.95"},
                  {"6.14.11"},
                  {"6.12.0-55.9.1.el10_0.x86_64"}},
                 {{"6.1.185"}, {"6.6.86"}, {"6.6.145"}, {"6.12.22"}, {"6.12.96"}, {"6.16.0"}});
}

class KernelGuard : public RecorderTest {
protected:
    // The start of a command that sees this kernel. No machine has a configuration of its name.
    static std::string on_debian(const std::string& package) {
        return "as_kernel 6.1.0-0-test '#1 SMP Debian " + package + "' ";
    }
    static std::string script(const std::string& commands) {
        return R"(as_kernel() {
            KERNEL_RELEASE=$1 KERNEL_VERSION=$2 unshare --mount sh -ec '
                for file in config.gz cmdline; do
                    test ! -e /proc/$file || mount --bind /dev/null /proc/$file
                done
                LD_PRELOAD=$WORKLOADS/other_kernel.so exec "$@"' sh "${@:3}"
        }
        )" + commands;
    }
};

TEST_F(KernelGuard, AutoFallsBackToPerfAndSaysWhy) {
    const Recording recording =
        record(script(on_debian("6.1.27-1") + "erecord -F 999 -- stacks spin 200 2>messages"));
    EXPECT_EQ(recording.text("/captures/0/backend"), "perf");
    EXPECT_TRUE(recording.all(kInSpin, kToMain + "run_spin;spin", 130));
    EXPECT_THAT(sandbox_.read("messages"),
                AllOf(HasSubstr("Linux 6.1.27 can hang"), HasSubstr("6.1.36")));
}

TEST_F(KernelGuard, AutoUsesBpfOnceTheBugIsFixed) {
    const Recording recording = record(script(on_debian("6.1.37-1") + "erecord true 2>messages"));
    EXPECT_EQ(recording.text("/captures/0/backend"), "bpf");
    EXPECT_THAT(sandbox_.read("messages"), Not(HasSubstr("hang")));
}

TEST_F(KernelGuard, BpfByNameRecordsWithAWarning) {
    const Recording recording =
        record(script(on_debian("6.1.27-1") + "erecord --backend bpf true 2>messages"));
    EXPECT_EQ(recording.text("/captures/0/backend"), "bpf");
    EXPECT_THAT(sandbox_.read("messages"), HasSubstr("warning: Linux 6.1.27 can hang"));
}

TEST_F(KernelGuard, OffCpuIsRefusedBeforeTheCommandRuns) {
    const Outcome outcome = run(script(on_debian("6.1.27-1") + "erecord --off-cpu -- touch ran"));
    EXPECT_EQ(outcome.status, 125) << outcome;
    EXPECT_THAT(outcome.err, AllOf(HasSubstr("can hang"), HasSubstr("--backend bpf")));
    EXPECT_FALSE(exists(sandbox_.path("ran")));
}

TEST_F(KernelGuard, CheckNamesTheBugAndItsCure) {
    EXPECT_THAT(must(script(on_debian("6.1.27-1") + "erecord --check")),
                AllOf(::testing::ContainsRegex("NO +kernel bugs +Linux 6.1.27 can hang"),
                      HasSubstr("fix: update the kernel to 6.1.36"),
                      HasSubstr("only with the perf backend")));
}

TEST_F(KernelGuard, SleepersAreNotListedWhereTheirStacksMayOverrun) {
    const Recording recording = record(script(R"(
        sleep 60 &
        await runs $! sleep
        echo 512 >depth
        )" + on_debian("6.1.140-1") + R"(sh -ec "
            mount --bind depth /proc/sys/kernel/perf_event_max_stack
            erecord --off-cpu -p $! --duration 200ms 2>messages")"));
    EXPECT_EQ(recording.number("/waits/count"), 0);
    EXPECT_THAT(sandbox_.read("messages"), HasSubstr("began before the recording are left out"));
}

}  // namespace
}  // namespace test
