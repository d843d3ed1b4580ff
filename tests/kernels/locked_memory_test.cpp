#include <gmock/gmock.h>

#include "tests/kernels/guest.h"

namespace test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

// `locking KIB COMMAND...` runs as root, but may lock no more than that.
const std::string kLocking = R"(
    locking() {
        local status=0
        echo 0 >/proc/sys/kernel/perf_event_mlock_kb
        (ulimit -l $1; exec setpriv --bounding-set -ipc_lock "${@:2}" 2>messages) || status=$?
        echo 516 >/proc/sys/kernel/perf_event_mlock_kb
        return $status
    }
    )";

class NoLockedMemory : public BackendTest {};

TEST_P(NoLockedMemory, TinyBuffersStillGiveWholeStacks) {
    const Recording recording =
        record_with_backend(kLocking + "locking 80 erecord --backend $backend -- stacks spin 1000");
    EXPECT_TRUE(recording.all(kInSpin, kToMain + "run_spin;spin", 50));
    EXPECT_THAT(sandbox_.read("messages"),
                AllOf(HasSubstr("locked memory"), HasSubstr("ulimit -l")));
}

TEST_P(NoLockedMemory, NoneAtAllIsRefusedByName) {
    const Outcome outcome =
        run(kLocking + "locking 0 erecord --backend " + GetParam() + " -- touch ran");
    EXPECT_EQ(outcome.status, 125) << outcome;
    EXPECT_THAT(sandbox_.read("messages"),
                AllOf(HasSubstr("locked memory"), HasSubstr("ulimit -l"), Not(HasSubstr("root"))));
    EXPECT_FALSE(exists(sandbox_.path("ran")));
}

FOR_EACH(NoLockedMemory, "bpf", "perf");

// For a kernel before 5.11. With cap_sys_resource, the recorder lifts the limit by itself.
class MapsInLockedMemory : public GuestTest {};

TEST_F(MapsInLockedMemory, ALowLimitIsNamedAsTheCauseAndPerfTakesOver) {
    const Recording recording = record(R"(ulimit -l 1024
        setpriv --bounding-set -sys_resource erecord -F 999 -- stacks spin 200 2>messages)");
    EXPECT_TRUE(recording.all(kInSpin, kToMain + "run_spin;spin", 100));
    EXPECT_THAT(sandbox_.read("messages"),
                AllOf(HasSubstr("counts BPF maps as locked memory"), HasSubstr("ulimit -l"),
                      HasSubstr("using the perf backend"), Not(HasSubstr("run as root"))));
}

// Two CPUs' buffers and doorbells for process events take 536 KiB.
std::string late_cpu_locking(int kib) {
    return kLocking + "echo 0 >/sys/devices/system/cpu/cpu1/online; locking " +
           std::to_string(kib) + R"( erecord -- sh -ec '
        echo 1 >/sys/devices/system/cpu/cpu1/online
        taskset -c 1 alpha 2500')";
}

TEST_F(Cpus, ALateOneGetsTheLockedMemoryThatIsLeft) {
    const Recording recording = record(late_cpu_locking(600));
    EXPECT_GE(recording.count("alpha_work"), 5) << recording.show();
    EXPECT_THAT(sandbox_.read("messages"),
                HasSubstr("locked memory makes the perf buffers smaller"));
}

TEST_F(Cpus, ALateOneWithoutLockedMemoryDoesNotEndTheRecording) {
    const Recording recording = record(late_cpu_locking(536));
    EXPECT_GE(recording.count("^alpha;"), 5) << recording.show();
    EXPECT_THAT(sandbox_.read("messages"), AllOf(HasSubstr("locked memory leaves a CPU without"),
                                                 HasSubstr("events were missed")));
}

}  // namespace
}  // namespace test
