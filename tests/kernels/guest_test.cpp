#include <gmock/gmock.h>

#include "tests/kernels/guest.h"

namespace test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class WholeMachine : public BackendTest {};

const std::string kInSoftirq = "^swapper/0;.*;(handle_softirqs|__do_softirq)";

TEST_P(WholeMachine, SeesOldAndNewProcesses) {
    const Recording recording = record_with_backend(R"(
        alpha 60000 &
        await runs $! alpha
        erecord -F 999 --backend $backend -a & recorder=$!
        await test -s profile.ecap
        beta 100
        kill -INT $recorder
        wait $recorder)");
    EXPECT_TRUE(recording.all("alpha_work", kToMain + "twin_run;alpha_work", 50));
    EXPECT_TRUE(recording.all("beta_work", kToMain + "twin_run;beta_work", 70));
    // At 64 KiB a sample, perf's ring may overflow on an emulated CPU. That is counted.
    if (GetParam() == "bpf") {
        EXPECT_EQ(recording.lost(), 0);
    }
}

TEST_P(WholeMachine, HasKernelThreadsAndNoIdleTime) {
    // A loop device does its copying in a kernel worker.
    const Recording recording = record_with_backend(R"(
        test -e /dev/loop0 || insmod /modules/loop.ko
        dd if=/dev/zero of=disk bs=1M count=16
        losetup /dev/loop0 disk
        erecord -F 999 --backend $backend -a -- \
            sh -c 'dd if=/dev/zero of=/dev/loop0 bs=1M count=16 conv=fsync; sleep 2'
        losetup -d /dev/loop0)");
    EXPECT_TRUE(recording.all(";loop_process_work", "^kworker[^;]*;ret_from_fork.*;kthread;", 5));
    EXPECT_TRUE(recording.all(";do_idle", kInSoftirq, 0));
    EXPECT_LT(recording.samples(), 999 * (recording.number("/duration_s") - 1.5));
}

TEST_P(WholeMachine, HasTheInterruptsThatAnIdleCpuServes) {
    const Recording recording = record_with_backend(R"(
        ip link set lo up
        # Many small packets, each from its own timer. Before Linux 5.18 they always are.
        [[ ! -e /proc/sys/net/ipv4/tcp_tso_rtt_log ]] || echo 0 >/proc/sys/net/ipv4/tcp_tso_rtt_log
        erecord -F 999 --backend $backend -a -- paced 2000
        ereport pprof -o profile.pb.gz
        ereport html -o profile.html
        ereport sqlite -o profile.db
        sqlite3 profile.db 'SELECT DISTINCT comm FROM processes WHERE pid = 0' >names
        ereport folded --no-inline --pid 0 >of_pid_0)");
    EXPECT_TRUE(
        recording.all("^swapper.*;tcp_pace_kick;", ";do_idle;.*softirq.*;tcp_pace_kick;", 20))
        << recording.show();
    EXPECT_TRUE(recording.all(";do_idle", kInSoftirq, 20));
    EXPECT_LT(recording.samples(), 999);
    EXPECT_EQ(recording.lost(), 0);
    EXPECT_EQ(recording.number("/stacks/incomplete"), recording.count(R"(\[incomplete\])"));
    EXPECT_EQ(sandbox_.read("names"), "swapper/0\n");
    EXPECT_THAT(sandbox_.read("of_pid_0"),
                AllOf(HasSubstr("tcp_pace_kick"), Not(HasSubstr("paced;"))));
}

TEST_P(WholeMachine, LosesNoIdleTimeToAPidNamespace) {
    const Recording recording = record_with_backend(
        "unshare --pid --fork --mount-proc erecord -F 999 --backend $backend -a -- sleep 1");
    EXPECT_EQ(recording.count("^swapper"), 0);
    EXPECT_LT(recording.lost(), 200);
}

TEST_P(WholeMachine, IsNotInStepWithAProgramOfItsOwnPeriod) {
    const Recording recording =
        record_with_backend("erecord -F 100 --backend $backend -a -- periodic 1500 10000");
    EXPECT_GT(recording.count(";early" + kEnd), 50) << recording.show();
    EXPECT_GT(recording.count(";late" + kEnd), 50) << recording.show();
    EXPECT_NEAR(recording.count("^periodic;"), 150, 15);
}

FOR_EACH(WholeMachine, "bpf", "perf");

class Cgroups : public BackendTest {};

TEST_P(Cgroups, HoldDescendantsAndLateJoinersWithTheirContainerId) {
    const std::string id = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef";
    const Recording recording = record_with_backend("id=" + id + R"(
        service=/sys/fs/cgroup/service
        mkdir -p $service/old /sys/fs/cgroup/service-other
        inside() { echo $BASHPID >"$1/cgroup.procs"; exec "${@:2}"; }
        inside $service/old alpha 60000 &
        await runs $! alpha
        inside /sys/fs/cgroup/service-other stacks spin 60000 &
        erecord -F 999 --backend $backend --cgroup $service & recorder=$!
        await test -s profile.ecap
        mkdir -p $service/docker-$id.scope
        (inside $service/docker-$id.scope beta 100)
        kill -INT $recorder
        wait $recorder)");
    EXPECT_TRUE(recording.all("alpha_work", kToMain + "twin_run;alpha_work", 50));
    EXPECT_TRUE(recording.all("beta_work", kToMain + "twin_run;beta_work", 70));
    EXPECT_EQ(recording.count("^(stacks|erecord);"), 0) << recording.show();
    EXPECT_THAT(must("ereport sqlite -o p.db; sqlite3 p.db .dump"),
                AllOf(HasSubstr("'/service/old'"), HasSubstr("'" + id + "'"),
                      Not(HasSubstr("service-other"))));
}

TEST_P(Cgroups, StopHoldingAProcessThatLeaves) {
    const Recording recording = record_with_backend(R"(
        mkdir -p /sys/fs/cgroup/left
        erecord -F 999 --backend $backend --cgroup /sys/fs/cgroup/left & recorder=$!
        await test -s profile.ecap
        sh -c 'echo $$ >/sys/fs/cgroup/left/cgroup.procs; alpha 50
               echo $$ >/sys/fs/cgroup/cgroup.procs; exec beta 50'
        kill -INT $recorder
        wait $recorder)");
    EXPECT_GE(recording.count("alpha_work"), 30);
    EXPECT_EQ(recording.count("beta_work"), 0);
}

TEST_P(Cgroups, APathThatIsNoCgroupIsRefused) {
    for (const std::string path : {"/sys/fs/cgroup/absent", "/modules"}) {
        const Outcome outcome =
            run("erecord --backend " + GetParam() + " --duration 1 --cgroup " + path);
        EXPECT_EQ(outcome.status, 125) << outcome;
        EXPECT_THAT(outcome.err, AllOf(HasSubstr(path), HasSubstr("hint: ")));
    }
}

FOR_EACH(Cgroups, "bpf", "perf");

class ThreadTimers : public GuestTest {};

// A busy host's context switches would shift the timer by themselves.
TEST_F(ThreadTimers, AreNotInStepWithAProgramOfTheirOwnPeriodAndKeepTheRate) {
    const Recording recording = record("erecord -F 100 --backend perf -- periodic 3000 10000");
    EXPECT_GT(recording.count(";early" + kEnd), 110) << recording.show();
    EXPECT_GT(recording.count(";late" + kEnd), 110) << recording.show();
    EXPECT_NEAR(recording.number("/taken"), 301, 4);
}

// The parameter is the target.
class Throttling : public GuestTest, public ::testing::WithParamInterface<std::string> {};
FOR_EACH(Throttling, "machine", "cgroup");

TEST_P(Throttling, IsEstimatedFromTheCpuTime) {
    const Recording recording = record(
        R"(mkdir -p /sys/fs/cgroup/throttled; rate=/proc/sys/kernel/perf_event_max_sample_rate
            limit=/proc/sys/kernel/perf_cpu_time_max_percent; rate_was=$(<$rate) limit_was=$(<$limit)
            # At 0 the rate cannot be set.
            echo 99 >$limit
            erecord -F 1999 --backend perf --map-size ring=64M )" +
        std::string(GetParam() == "cgroup" ? "--cgroup /throttled" : "-a") + R"( -- sh -c "
                echo 1 >$rate; echo \$\$ >/sys/fs/cgroup/throttled/cgroup.procs
                exec launch timed cpu stacks spin 600" || touch failed
            echo $rate_was >$rate; echo $limit_was >$limit; test ! -e failed)");
    EXPECT_GT(recording.number("/lost/throttled_estimate"), 0.2 * samples_due(1999));
    EXPECT_GT(recording.number("/taken"), 0.7 * samples_due(1999));
    // The recorder's own time is the machine's too.
    EXPECT_LT(recording.number("/taken"), 1.2 * 1999 * recording.number("/duration_s"));
}

class KernelBugs : public GuestTest {};

TEST_F(KernelBugs, PerfFollowsACgroupOnAnUnsafeKernelOnlyWhenAskedTo) {
    const std::string without_bpf = R"(
        KERNEL_RELEASE=6.12.50 KERNEL_VERSION= LD_PRELOAD=$WORKLOADS/other_kernel.so \
            setpriv --bounding-set -bpf,-sys_admin erecord --cgroup / --duration 10ms )";
    const Outcome refused = run(without_bpf);
    EXPECT_EQ(refused.status, 125) << refused;
    EXPECT_THAT(refused.err, AllOf(HasSubstr("Linux 6.12.50 can crash"), HasSubstr("6.12.96")));

    const Outcome asked = run(without_bpf + "--backend perf");
    EXPECT_EQ(asked.status, 0) << asked;
    EXPECT_THAT(asked.err, HasSubstr("warning: Linux 6.12.50 can crash"));
}

class KernelNames : public GuestTest {};

const std::string kUnnamed = R"([^;]*(0x|\[)[^;]*)";
const std::string kIntoKernel = kToMain + "run_syscall;[^;]+(;libc[^;]*){0,2}((;" + kUnnamed +
                                ")+$|;entry_SYSCALL|;asm_|;el0|.*gettime|" +
                                R"(;\[kernel\][^;]*;[^;]*thunk[^;]*(;asm_|$)))";

TEST_F(KernelNames, HiddenAddressesGiveOneWarningAndNoWrongName) {
    const Outcome outcome = run(R"(
        echo 2 >/proc/sys/kernel/kptr_restrict
        erecord -F 999 -- stacks syscall 200 2>messages; status=$?
        echo 0 >/proc/sys/kernel/kptr_restrict
        grep -c kptr_restrict messages
        exit $status)");
    ASSERT_EQ(outcome.status, 0) << outcome;
    EXPECT_EQ(outcome.out, "1\n") << sandbox_.read("messages");
    EXPECT_TRUE(Recording(sandbox_).all(";run_syscall;[^;]+;", kIntoKernel, 100));
}

TEST_F(KernelNames, HiddenAddressesKeepPerfOffIdleCpusAndItSaysSo) {
    const Recording recording = record(R"(
        echo 2 >/proc/sys/kernel/kptr_restrict
        erecord -F 999 --backend perf -a -- sleep 1 2>messages || touch failed
        echo 0 >/proc/sys/kernel/kptr_restrict
        test ! -e failed)");
    EXPECT_LT(recording.number("/taken"), 300);
    EXPECT_THAT(sandbox_.read("messages"), HasSubstr("interrupts on idle CPUs are not sampled"));
}

TEST_F(KernelNames, AModuleLoadedAfterTheStartIsRightOrUnnamed) {
    // The new module may take the place of the old one.
    const Recording recording = record(R"(
        rmmod overlay || true
        insmod /modules/dm-mod.ko
        mkdir lower other merged
        dd if=/dev/zero of=lower/file bs=1M count=8
        erecord -F 999 -- sh -ec '
            stacks syscall 1100
            rmmod dm_mod; insmod /modules/overlay.ko
            mount -t overlay -o lowerdir=lower:other none merged
            launch repeat 10 dd if=merged/file of=/dev/null bs=64k
            umount merged')");
    EXPECT_TRUE(recording.all("^dd;.*;vfs_read;.*shmem_file_read_iter",
                              ";vfs_read;(new_sync_read;)?(ovl_read_iter|" + kUnnamed + ");", 10));
    EXPECT_EQ(recording.count("^dd;.*;dm_"), 0) << recording.show();
}

TEST_F(KernelNames, AModulesFramesHaveTheBuildIdOfItsFile) {
    const Recording recording = record(R"(
        grep -qw overlay /proc/filesystems || insmod /modules/overlay.ko
        mkdir lower other merged
        dd if=/dev/zero of=lower/file bs=1M count=8
        mount -t overlay -o lowerdir=lower:other none merged
        erecord -F 999 -- launch repeat 5 dd if=merged/file of=/dev/null bs=64k
        umount merged
        ereport symbols add /modules/overlay.ko
        ereport symbols list >stored)");
    EXPECT_GE(recording.count(";ovl_read_iter;"), 5) << recording.show();
    const std::string build_id =
        recording.text(recording.element("/modules", "path", "[overlay]") + "/build_id");
    EXPECT_EQ(build_id.size(), 40);
    EXPECT_THAT(sandbox_.read("stored"), HasSubstr(build_id));
}

TEST_F(KernelNames, ABpfProgramLoadedAfterTheStartIsRightOrUnnamed) {
    const Recording recording = record("erecord -F 999 -- stacks seccomp 200");
    const std::string in_filter = ";run_seccomp;[^;]+;(.*;)?(bpf_prog_[^;]*|" + kUnnamed + ")$";
    EXPECT_GE(recording.count(in_filter), 100) << recording.show();
}

class Mounts : public GuestTest {};

TEST_F(Mounts, EachLayerOfAnOverlayHasItsOwnIdentity) {
    const Recording recording = record(R"(
        grep -qw overlay /proc/filesystems || insmod /modules/overlay.ko
        mkdir lower upper merged
        mount -t tmpfs none lower; mount -t tmpfs none upper; mkdir upper/files upper/work
        cp $WORKLOADS/alpha lower/program; cp $WORKLOADS/beta merged/program
        cp $WORKLOADS/beta next; ln -s merged/program before; ln -s merged/program after
        erecord -F 999 -- unshare --mount sh -ec '
            mount -t overlay -o lowerdir=lower,upperdir=upper/files,workdir=upper/work none merged
            ./before 100; cat next >merged/program; ./after 100'
        umount lower upper)",
                                       "--no-inline -s $BUILD/workloads/alpha -s next");
    EXPECT_TRUE(recording.all("^before;.*;spin$", kToMain + "twin_run;alpha_work", 60));
    EXPECT_TRUE(recording.all("^after;.*;spin$", kToMain + "twin_run;beta_work", 60));
}

TEST_F(Cpus, TheOnlineOnesAreSampledAroundAHole) {
    must("echo 0 >/sys/devices/system/cpu/cpu1/online");
    const Recording recording =
        record("erecord -- sh -ec 'taskset -c 0 alpha 700; taskset -c 2 beta 700'");
    EXPECT_TRUE(recording.all("alpha_work", kToMain + "twin_run;alpha_work", 5));
    EXPECT_TRUE(recording.all("beta_work", kToMain + "twin_run;beta_work", 5));

    const Outcome outcome = run("erecord -C 1 -- true");
    EXPECT_EQ(outcome.status, 125) << outcome;
    EXPECT_THAT(outcome.err, HasSubstr("line"));
}

TEST_F(Cpus, OneThatGoesOfflineDoesNotEndTheRecording) {
    const Recording recording = record(R"(erecord 2>messages -- sh -ec '
        taskset -c 1 alpha 700
        echo 0 >/sys/devices/system/cpu/cpu1/online
        taskset -c 2 beta 1500')");
    EXPECT_GE(recording.count("alpha_work"), 5) << recording.show();
    EXPECT_GE(recording.count("beta_work"), 5) << recording.show();
    EXPECT_THAT(sandbox_.read("messages"), Not(HasSubstr("events were missed")));
}

TEST_F(Cpus, OneThatIsOfflineOnlyBetweenTwoLooksIsSampledAgain) {
    const Recording recording = record(R"(set +m; erecord -- sh -ec '
        kill -STOP $PPID
        for state in 0 1; do echo $state >/sys/devices/system/cpu/cpu1/online; done
        kill -CONT $PPID
        taskset -c 1 alpha 4000')");
    EXPECT_GE(recording.count("alpha_work"), 5) << recording.show();
}

TEST_F(Cpus, OneThatComesOnlineIsSampled) {
    const Recording recording = record(R"(
        echo 0 >/sys/devices/system/cpu/cpu1/online
        erecord -- sh -ec 'echo 1 >/sys/devices/system/cpu/cpu1/online; taskset -c 1 alpha 2500')");
    EXPECT_GE(recording.count("alpha_work"), 5);
}

}  // namespace
}  // namespace test
