#include "tests/kernels/guest.h"

namespace test {
namespace {

class UserWorkers : public BackendTest {};

// From Linux 6.4 on it is a thread of the process, with its memory but without user registers.
TEST_P(UserWorkers, AVhostThreadsStackIsComplete) {
    const Recording recording = record_with_backend(R"(
        test -e /dev/vhost-net ||
            for module in tap tun vhost_iotlb vhost vhost_net; do insmod /modules/$module.ko; done
        erecord -F 999 --backend $backend -a -- vhost 300)");
    // Whole names: the thread that starts it is in vhost_worker_create.
    EXPECT_TRUE(recording.all(";vhost_(task_fn|worker)" + kEnd, "^vhost[^;]*;ret_from_fork", 10));
}

FOR_EACH(UserWorkers, "bpf", "perf");

}  // namespace
}  // namespace test
