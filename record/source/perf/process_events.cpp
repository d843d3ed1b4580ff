#include "record/source/perf/process_events.h"

#include <sys/sysmacros.h>

#include <algorithm>
#include <climits>
#include <optional>

#include "format/base/byte_reader.h"
#include "record/model/mapping.h"
#include "record/source/perf/target_threads.h"
#include "record/system/clock.h"

namespace erecord {
namespace {

using Kind = ProcessEvent::Kind;

constexpr size_t kBufferBytes = 256 << 10;
constexpr uint64_t kBriefNapNs = 20 * kMillisecond;
constexpr size_t kLargestRecord = PATH_MAX + 128;

MappedRange parse_mapping(ecap::ByteReader& fields) {
    MappedRange range;
    range.start = fields.u64();
    range.end = range.start + fields.u64();
    range.file_offset = fields.u64();
    const auto major = fields.u32();
    range.device = makedev(major, fields.u32());
    range.inode = fields.u64();
    range.inode_generation = fields.u64();
    fields.u64();  // protection and flags
    range.path = fields.c_string();
    return range;
}

std::optional<ProcessEvent> parse(const perf_event_header& header, std::string_view body) {
    if (body.size() < sizeof(uint64_t)) {
        return std::nullopt;
    }
    ecap::ByteReader fields(body);
    ProcessEvent event{.time_ns = ecap::ByteReader(body, body.size() - sizeof(uint64_t)).u64()};
    if (header.type == PERF_RECORD_KSYMBOL) {
        event.kind = Kind::kKernelCode;
        event.range.start = fields.u64();
        event.range.end = event.range.start + fields.u32();
        return event;
    }
    event.pid = fields.u32();
    if (header.type == PERF_RECORD_FORK || header.type == PERF_RECORD_EXIT) {
        event.parent_pid = fields.u32();
        event.tid = fields.u32();
        event.parent_tid = fields.u32();
        event.kind = header.type == PERF_RECORD_EXIT ? Kind::kThreadEnd
                     : event.tid == event.pid        ? Kind::kFork
                                                     : Kind::kThreadStart;
        return event;
    }
    event.tid = fields.u32();
    if (header.type == PERF_RECORD_COMM) {
        event.kind = header.misc & PERF_RECORD_MISC_COMM_EXEC ? Kind::kExec : Kind::kRename;
        event.name = fields.c_string();
    } else if (header.type == PERF_RECORD_MMAP2) {
        event.kind = Kind::kMap;
        event.range = parse_mapping(fields);
    } else {
        return std::nullopt;
    }
    return event;
}

perf_event_attr process_event(bool is_per_cpu) {
    perf_event_attr attributes = software_event(PERF_COUNT_SW_DUMMY);
    attributes.mmap = attributes.mmap2 = 1;
    attributes.comm = attributes.comm_exec = 1;
    attributes.task = 1;
    attributes.ksymbol = is_per_cpu;
    attributes.inherit = !is_per_cpu;
    attributes.exclude_kernel = attributes.exclude_hv = 1;
    attributes.watermark = 1;
    return attributes;
}

}  // namespace

ProcessEvents::ProcessEvents(std::vector<int> tids, LockedMemory& memory, Poller& poller,
                             Waking waking)
    : tids_(std::move(tids)),
      memory_(memory),
      poller_(poller),
      waking_(waking),
      naps_(waking == Waking::kByDoorbellSoon ? kBriefNapNs : NapSchedule::kLongestNapNs) {}

size_t ProcessEvents::wanted_buffer_bytes(const std::vector<int>& tids) {
    return tids == std::vector{kEveryTask} ? kBufferBytes : kBufferBytes / 2;
}

// A buffer that wakes its reader at once interrupts the writer for each record, read or not. This
// one is only for that, and is so small that it soon has no room for another.
std::unique_ptr<PerfBuffer> ProcessEvents::open_doorbell(int cpu) const {
    perf_event_attr attributes = software_event(PERF_COUNT_SW_DUMMY);
    attributes.mmap = attributes.watermark = attributes.wakeup_watermark = 1;
    attributes.exclude_kernel = attributes.exclude_hv = 1;
    ecap::UniqueFd event = open_perf_event(attributes, kEveryTask, cpu);
    return event ? PerfBuffer::map(std::move(event), page_bytes()) : nullptr;
}

void ProcessEvents::watch(const std::vector<int>& online_cpus, uint64_t last_look_ns) {
    const bool is_per_cpu = tids_ == std::vector{kEveryTask};
    perf_event_attr attributes = process_event(is_per_cpu);

    const bool is_first = watched_.empty();
    for (auto& [cpu, of_cpu] : watched_) {
        of_cpu.has_ended = is_per_cpu && !std::ranges::binary_search(online_cpus, cpu);
    }
    const size_t cpus_before = watched_.size();
    const size_t refusals = memory_.refusals();
    // Also if an Error cuts this short.
    is_blind_ = true;
    for (const int cpu : online_cpus) {
        if (watched_.contains(cpu)) {
            continue;
        }
        // First, since the kernel writes to the newest event first.
        auto doorbell = waking_ != Waking::kByEachRecord ? open_doorbell(cpu) : nullptr;
        // At once: a file must be opened while its process is still there to ask.
        attributes.wakeup_watermark = doorbell ? kBufferBytes / 4 : 1;
        if (auto buffer = memory_.open_buffer(attributes, tids_, cpu, wanted_buffer_bytes(tids_))) {
            if (doorbell) {
                poller_.watch(buffer->fd());
            }
            poller_.watch_unless_napping((doorbell ? doorbell : buffer)->fd());
            watched_[cpu] = {std::move(buffer), now_ns(), std::move(doorbell)};
        }
    }
    is_blind_ = memory_.refusals() != refusals;
    // A CPU that has come online ran unwatched until now. One that went has hidden nothing.
    if (!is_first && watched_.size() > cpus_before) {
        note_gap(last_look_ns);
    }
}

void ProcessEvents::follow(const std::vector<Sighting>& processes) {
    if (tids_ == std::vector{kEveryTask}) {
        return;
    }
    for (const int tid : add_threads_of(processes, tids_)) {
        for (const auto& [cpu, of_cpu] : watched_) {
            of_cpu.buffer->add(open_perf_event(process_event(false), tid, cpu));
        }
    }
}

const PerfBuffer* ProcessEvents::buffer_of(int cpu) const {
    const auto of_cpu = watched_.find(cpu);
    return of_cpu == watched_.end() ? nullptr : of_cpu->second.buffer.get();
}

void ProcessEvents::note_gap(uint64_t since_ns) {
    has_had_gap_ = true;
    pending_.push_back({.kind = Kind::kGap, .time_ns = since_ns, .until_ns = now_ns()});
}

// Only where no nap is to follow. While events keep coming, the doorbells stay full.
void ProcessEvents::rearm_doorbells() {
    const auto is_empty = [](const auto& entry) { return entry.second.buffer->is_empty(); };
    if (now_ns() >= naps_.nap_until_ns() && std::ranges::all_of(watched_, is_empty)) {
        for (const auto& [cpu, of_cpu] : watched_) {
            if (of_cpu.doorbell) {
                of_cpu.doorbell->drain([](const auto&, auto) {});
            }
        }
        are_doorbells_armed_ = true;
    }
}

uint64_t ProcessEvents::next_look_ns() const {
    return waking_ != Waking::kByEachRecord && !are_doorbells_armed_ ? naps_.nap_until_ns()
                                                                     : kForever;
}

std::vector<ProcessEvent> ProcessEvents::take() {
    if (waking_ != Waking::kByEachRecord) {
        rearm_doorbells();
    }
    uint64_t gap_start_ns = is_blind_ ? horizon_ns_ : kForever;
    // Buffers are read one after another, so an event later than this may lack its cause.
    horizon_ns_ = now_ns();
    double fill = 0;
    for (auto& entry : watched_) {
        Watched& of_cpu = entry.second;
        size_t filled = 0;
        const size_t waiting = of_cpu.buffer->drain([&](const auto& header, auto body) {
            throttles_ += header.type == PERF_RECORD_THROTTLE;
            ended_threads_ += header.type == PERF_RECORD_EXIT;
            // A small event may still find room long after larger ones were dropped.
            const bool had_room = filled + kLargestRecord <= of_cpu.buffer->capacity();
            filled += header.size;
            if (std::optional<ProcessEvent> event = parse(header, body)) {
                of_cpu.whole_until_ns = had_room ? event->time_ns : of_cpu.whole_until_ns;
                pending_.push_back(std::move(*event));
            }
        });
        fill = std::max(fill, static_cast<double>(waiting) / of_cpu.buffer->capacity());
        // The kernel owns up to a loss only with its next record, which may come too late.
        if (waiting + kLargestRecord > of_cpu.buffer->capacity()) {
            gap_start_ns = std::min(gap_start_ns, of_cpu.whole_until_ns);
        }
    }
    if (fill > 0) {
        are_doorbells_armed_ = false;
        naps_.on_events(horizon_ns_, fill);
    }
    std::erase_if(watched_, [](const auto& entry) { return entry.second.has_ended; });
    if (gap_start_ns != kForever) {
        note_gap(gap_start_ns);
    }
    std::ranges::stable_sort(pending_, {}, &ProcessEvent::time_ns);
    const auto later = std::ranges::upper_bound(pending_, horizon_ns_, {}, &ProcessEvent::time_ns);
    std::vector<ProcessEvent> events(std::make_move_iterator(pending_.begin()),
                                     std::make_move_iterator(later));
    pending_.erase(pending_.begin(), later);
    return events;
}

}  // namespace erecord
