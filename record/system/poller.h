#pragma once

#include <cstdint>
#include <vector>

#include "format/base/unique_fd.h"

namespace erecord {

// The one place where the recorder sleeps. A descriptor wakes it once per wake-up that the kernel
// sends, not for as long as there is data, and stops doing so when it is closed.
class Poller {
public:
    Poller();
    void watch(int fd);
    // For a descriptor that does not wake it from a nap.
    void watch_unless_napping(int fd);
    void unwatch(int fd);
    // For the one signalfd.
    void watch_signals(int fd);
    // A signal to any of our threads wakes whoever sleeps on a signalfd. While it polls, its
    // sleeps are brief instead, and each returns that descriptor.
    void poll_for_signals(bool polls);
    void nap_until(uint64_t time_ns) { nap_until_ns_ = time_ns; }
    // Returns the descriptors that woke it, or none at the deadline or the end of a nap.
    std::vector<int> wait_until(uint64_t deadline_ns);

private:
    ecap::UniqueFd awake_;
    ecap::UniqueFd napping_;
    uint64_t nap_until_ns_ = 0;
    int signals_ = -1;
    bool polls_for_signals_ = false;
};

}  // namespace erecord
