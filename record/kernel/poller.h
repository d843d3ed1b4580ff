#pragma once

#include <cstdint>
#include <vector>

#include "format/unique_fd.h"

namespace erecord {

// The one place where the recorder sleeps. A descriptor wakes it once per wake-up that the kernel
// sends, not for as long as there is data, and stops doing so when it is closed.
class Poller {
public:
    Poller();
    void watch(int fd);
    // Returns the descriptors that woke it.
    std::vector<int> wait_until(uint64_t deadline_ns);

private:
    ecap::UniqueFd epoll_;
};

}  // namespace erecord
