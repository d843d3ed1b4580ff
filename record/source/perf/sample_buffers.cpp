#include "record/source/perf/sample_buffers.h"

#include <algorithm>
#include <queue>
#include <vector>

#include "record/source/perf/perf_sample.h"

namespace erecord {
namespace {

// The next record of one buffer.
struct Front {
    bool operator>(const Front& other) const { return time_ns > other.time_ns; }

    int cpu = 0;
    PerfBuffer* buffer = nullptr;
    // What comes later waits for the next drain, so that this one ends.
    uint64_t head = 0;
    PerfBuffer::Record record{};
    uint64_t time_ns = 0;
};

}  // namespace

size_t drain_in_time_order(const SampleBuffers& buffers,
                           const std::function<void(int cpu, const PerfBuffer::Record&)>& handler) {
    std::priority_queue<Front, std::vector<Front>, std::greater<>> fronts;
    const auto queue_next = [&fronts](Front front) {
        if (const auto record = front.buffer->front(front.head)) {
            front.record = *record;
            front.time_ns =
                record->header.type == PERF_RECORD_SAMPLE ? PerfSample::time_of(record->body) : 0;
            fronts.push(front);
        }
    };
    for (const auto& [cpu, buffer] : buffers) {
        queue_next({cpu, buffer.get(), buffer->head()});
    }
    size_t most_waiting = 0;
    while (!fronts.empty()) {
        const Front first = fronts.top();
        fronts.pop();
        handler(first.cpu, first.record);
        most_waiting = std::max(most_waiting, first.buffer->pop(first.record));
        queue_next(first);
    }
    return most_waiting;
}

}  // namespace erecord
