#include "record/source/perf/process_events.h"

#include <gtest/gtest.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include <algorithm>
#include <thread>

#include "record/system/clock.h"
#include "tests/support/recording.h"

namespace test {
namespace {

using Kind = erecord::ProcessEvent::Kind;

// Overflows the buffer with large events, and then makes a small one that still finds room.
std::vector<erecord::ProcessEvent> overflow_then_rename(uint64_t& overflowed_ns) {
    const int cpu = ::sched_getcpu();
    cpu_set_t only{};
    CPU_SET(cpu, &only);
    ::sched_setaffinity(0, sizeof only, &only);
    const ecap::UniqueFd file(::memfd_create(std::string(249, 'x').c_str(), 0));

    erecord::LockedMemory memory;
    erecord::Poller poller;
    erecord::ProcessEvents events({::gettid()}, memory, poller);
    events.watch({cpu});
    for (int left = 1000; left > 0; --left) {
        ::munmap(::mmap(nullptr, 1, PROT_EXEC, MAP_PRIVATE, file.get(), 0), 1);
    }
    overflowed_ns = erecord::now_ns();
    ::prctl(PR_SET_NAME, "small");
    return events.take();
}

class ProcessEvents : public RecorderTest {};

TEST_F(ProcessEvents, AGapStartsAtTheFirstLossThoughALaterEventFits) {
    uint64_t overflowed_ns = 0;
    std::vector<erecord::ProcessEvent> events;
    // A thread, so that the name and the affinity end with it.
    std::thread([&] { events = overflow_then_rename(overflowed_ns); }).join();

    ASSERT_LT(std::ranges::count(events, Kind::kMap, &erecord::ProcessEvent::kind), 1000);
    ASSERT_EQ(std::ranges::count(events, Kind::kRename, &erecord::ProcessEvent::kind), 1);
    const auto gap = std::ranges::find(events, Kind::kGap, &erecord::ProcessEvent::kind);
    ASSERT_NE(gap, events.end());
    EXPECT_LT(gap->time_ns, overflowed_ns);
}

}  // namespace
}  // namespace test
