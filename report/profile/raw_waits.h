#pragma once

#include <vector>

#include "format/capture/wait_end.h"
#include "report/profile/table.h"

// What a RawProfile has of waits. Their causes are known only once the frames have names.
namespace ereport {

// Where one thread waits.
struct WaitPlace {
    // Tells threads apart, whatever the profile's Detail keeps of them.
    uint32_t task = 0;
    // A raw sample with its whole stacks, and no weight.
    uint32_t whole = 0;

    bool operator==(const WaitPlace&) const = default;
};

// What a raw sample needs for its cause.
struct WaitContext {
    uint32_t place = 0;
    // A raw node.
    uint32_t lock = 0;
    // An ecap::Queueing.
    uint32_t queueing = 0;

    bool operator==(const WaitContext&) const = default;
};

struct WaitSum {
    uint64_t count = 0;
    uint64_t total_ns = 0;
    ecap::LongestWait longest;

    void add(const WaitSum& other) {
        count += other.count;
        total_ns += other.total_ns;
        longest.take_longer(other.longest);
    }
};

// What ended waits must share to be merged.
struct EndedWaitKey {
    // Raw samples.
    uint32_t waiter = 0;
    uint32_t waker = 0;
    uint32_t whole_waker = 0;
    TextId waker_name = 0;
    uint32_t waker_tid = 0;
    uint16_t length_class = 0;
    // An ecap::EndedBy.
    uint16_t by = 0;

    bool operator==(const EndedWaitKey&) const = default;
};

struct RawWaits {
    Table<WaitPlace> places;
    // By place, before any filter but the times, and without the time in run queues.
    std::vector<WaitSum> blocked_at = std::vector<WaitSum>(1);
    Table<WaitContext> contexts;
    Table<EndedWaitKey> ended;
    // By that. The longest starts at a Unix time.
    std::vector<WaitSum> sum_of_ended = std::vector<WaitSum>(1);

    // The raw samples and nodes that need names though they have no weight.
    template <typename OnSample, typename OnNode>
    void for_each_use(OnSample on_sample, OnNode on_node) const {
        for (uint32_t id = 1; id < places.size(); ++id) {
            on_sample(places[id].whole);
        }
        for (uint32_t id = 1; id < contexts.size(); ++id) {
            on_node(contexts[id].lock);
        }
        for (uint32_t id = 1; id < ended.size(); ++id) {
            on_sample(ended[id].whole_waker);
        }
    }
};

}  // namespace ereport
