#include "record/kernel/poller.h"

#include <sys/epoll.h>

#include <algorithm>
#include <cerrno>
#include <climits>

#include "format/error.h"
#include "record/clock.h"

namespace erecord {

Poller::Poller() : epoll_(::epoll_create1(EPOLL_CLOEXEC)) {
    if (!epoll_) {
        throw ecap::system_error("cannot create an epoll set", errno);
    }
}

void Poller::watch(int fd) {
    epoll_event event{.events = EPOLLIN | EPOLLET, .data = {.fd = fd}};
    if (::epoll_ctl(epoll_.get(), EPOLL_CTL_ADD, fd, &event) != 0) {
        throw ecap::system_error("cannot watch a descriptor", errno);
    }
}

std::vector<int> Poller::wait_until(uint64_t deadline_ns) {
    const uint64_t left_ns = deadline_ns - std::min(now_ns(), deadline_ns);
    const uint64_t timeout_ms = left_ns / kMillisecond + (left_ns % kMillisecond != 0);
    epoll_event events[64];
    const int count = ::epoll_wait(epoll_.get(), events, std::size(events),
                                   static_cast<int>(std::min<uint64_t>(timeout_ms, INT_MAX)));
    std::vector<int> ready(std::max(count, 0));
    for (size_t i = 0; i < ready.size(); ++i) {
        ready[i] = events[i].data.fd;
    }
    return ready;
}

}  // namespace erecord
