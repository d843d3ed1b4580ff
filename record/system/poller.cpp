#include "record/system/poller.h"

#include <sys/epoll.h>

#include <algorithm>
#include <cerrno>
#include <climits>

#include "format/base/error.h"
#include "record/system/clock.h"

namespace erecord {

namespace {

constexpr uint64_t kSignalDelayMs = 50;

void add_to(const ecap::UniqueFd& set, int fd) {
    epoll_event event{.events = EPOLLIN | EPOLLET, .data = {.fd = fd}};
    if (::epoll_ctl(set.get(), EPOLL_CTL_ADD, fd, &event) != 0) {
        throw ecap::system_error("cannot watch a descriptor", errno);
    }
}

}  // namespace

Poller::Poller()
    : awake_(::epoll_create1(EPOLL_CLOEXEC)), napping_(::epoll_create1(EPOLL_CLOEXEC)) {
    if (!awake_ || !napping_) {
        throw ecap::system_error("cannot create an epoll set", errno);
    }
}

void Poller::watch(int fd) {
    add_to(awake_, fd);
    add_to(napping_, fd);
}

void Poller::watch_unless_napping(int fd) {
    add_to(awake_, fd);
}

void Poller::unwatch(int fd) {
    for (const ecap::UniqueFd* set : {&awake_, &napping_}) {
        ::epoll_ctl(set->get(), EPOLL_CTL_DEL, fd, nullptr);
    }
}

void Poller::watch_signals(int fd) {
    signals_ = fd;
    poll_for_signals(polls_for_signals_);
}

void Poller::poll_for_signals(bool polls) {
    polls_for_signals_ = polls;
    unwatch(signals_);
    if (!polls && signals_ >= 0) {
        watch(signals_);
    }
}

std::vector<int> Poller::wait_until(uint64_t deadline_ns) {
    const uint64_t now = now_ns();
    const bool is_napping = now < nap_until_ns_;
    const uint64_t end_ns = is_napping ? std::min(deadline_ns, nap_until_ns_) : deadline_ns;
    const uint64_t left_ns = end_ns - std::min(now, end_ns);
    const uint64_t timeout_ms = left_ns / kMillisecond + (left_ns % kMillisecond != 0);
    epoll_event events[64];
    const int count =
        ::epoll_wait((is_napping ? napping_ : awake_).get(), events, std::size(events),
                     static_cast<int>(std::min<uint64_t>(
                         timeout_ms, polls_for_signals_ ? kSignalDelayMs : INT_MAX)));
    std::vector<int> ready(std::max(count, 0));
    for (size_t i = 0; i < ready.size(); ++i) {
        ready[i] = events[i].data.fd;
    }
    if (polls_for_signals_ && signals_ >= 0) {
        ready.push_back(signals_);
    }
    return ready;
}

}  // namespace erecord
