#include "record/source/bpf/alloc/earlier_blocks.h"

#include <algorithm>
#include <cmath>

#include "record/system/proc/procfs.h"

namespace erecord {
namespace {

void emit(const EarlierHeap& heap, const EarlierHeap::Record& record, uint64_t first_id,
          EventSink& sink) {
    const auto size = static_cast<double>(record.size);
    const double blocks =
        heap.interval > 1 ? -1 / std::expm1(-size / static_cast<double>(heap.interval)) : 1;
    const auto rounded = [blocks](uint64_t samples) {
        return std::llround(blocks * static_cast<double>(samples));
    };
    for (uint64_t index = 0; index < record.count; ++index) {
        sink.on_event(
            {.measured = {.type = &event_type("live"),
                          .time_ns = heap.time_ns,
                          .tid = heap.pid,
                          .thread_name = heap.name,
                          .count = static_cast<uint32_t>(rounded(index + 1) - rounded(index)),
                          .values = {static_cast<uint64_t>(rounded(record.size)), 1},
                          .block_id = first_id + index},
             .pid = heap.pid,
             .process_name = heap.name,
             .stack = {.user_frames = record.frames, .ending = record.ending}});
    }
}

}  // namespace

void EarlierBlocks::pass_on(EventSink& sink) {
    for (EarlierHeap& heap : std::exchange(waiting_, {})) {
        Held& held = held_[heap.pid];
        held = {std::move(heap)};
        for (EarlierHeap::Record& record : held.heap.records) {
            const uint64_t wanted = std::exchange(record.count, std::min(record.count, room_));
            refused_ += wanted - record.count;
            room_ -= record.count;
            held.first_ids.push_back(later_.take_ids(record.count));
            emit(held.heap, record, held.first_ids.back(), sink);
            record.frames = std::vector<uint64_t>();
        }
    }
}

void EarlierBlocks::check(uint64_t now_ns, EventSink& sink) {
    for (auto& [pid, held] : held_) {
        const MemoryFile memory(pid, pid);
        std::map<uint64_t, double> later = later_.count_by_record(pid);
        std::string counters(held.heap.counters_bytes, '\0');
        for (size_t index = 0; index < held.first_ids.size(); ++index) {
            EarlierHeap::Record& record = held.heap.records[index];
            if (record.count == 0 ||
                memory.read(record.counters, counters.data(), counters.size()) != counters.size()) {
                continue;
            }
            const double left =
                static_cast<double>(held.heap.count_held(counters)) - later[record.address];
            for (; record.count != 0 && static_cast<double>(record.count) > std::round(left);
                 ++room_) {
                sink.on_block({held.first_ids[index] + --record.count, now_ns});
            }
        }
    }
}

void EarlierBlocks::on_end(const EndOfProgram& end, EventSink& sink) {
    const auto ended = held_.find(end.pid);
    if (ended == held_.end() || end.time_ns < ended->second.heap.time_ns) {
        return;
    }
    const Held& held = ended->second;
    for (size_t index = 0; index < held.first_ids.size(); ++index) {
        for (uint64_t block = 0; block < held.heap.records[index].count; ++block, ++room_) {
            sink.on_block({.block_id = held.first_ids[index] + block,
                           .time_ns = end.time_ns,
                           .cause = end.cause});
        }
    }
    held_.erase(ended);
}

}  // namespace erecord
