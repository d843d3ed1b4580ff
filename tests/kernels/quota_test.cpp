#include "tests/kernels/guest.h"
#include "tests/support/wait_report.h"

namespace test {
namespace {

class Quota : public GuestTest {};

TEST_F(Quota, IsTheCauseOfAThrottledCgroupsWaits) {
    const std::string own = must(R"(
        cgroups=/sys/fs/cgroup
        echo +cpu >$cgroups/cgroup.subtree_control
        mkdir $cgroups/quota
        echo 20000 100000 >$cgroups/quota/cpu.max
        erecord -e waits -- sh -c "echo \$\$ >$cgroups/quota/cgroup.procs; exec stalls for_quota"
        rmdir $cgroups/quota
        echo -cpu >$cgroups/cgroup.subtree_control)");
    WaitReport(sandbox_).expect_own_clock("for_cpu", "cgroup throttling", own);
}

}  // namespace
}  // namespace test
