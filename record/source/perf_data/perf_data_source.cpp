#include "record/source/perf_data/perf_data_source.h"

#include <algorithm>

#include "format/base/byte_reader.h"

namespace erecord {
namespace {

// So few that a segment cannot overflow between two looks at its size.
constexpr size_t kRecordsPerDrain = 512;
// So that no sum of them overflows, whatever a damaged file says.
constexpr uint64_t kMostEventsOfSample = uint64_t{1} << 44;
constexpr uint32_t kCpuLimit = 1 << 16;

}  // namespace

PerfDataSource::PerfDataSource(const ecap::perf::Description& file,
                               const ecap::perf::Survey& survey, const RecordedEvents& events,
                               const Arch& arch, RecordedHost& host)
    : file_(file),
      survey_(survey),
      events_(events),
      host_(host),
      records_(file, survey),
      stack_(arch, host.kernel) {
    host.lives.advance_to(kStartNs);
}

std::optional<uint64_t> PerfDataSource::next_time_ns() {
    const std::optional<uint64_t> time_ns = records_.next_time_ns();
    if (!time_ns) {
        return std::nullopt;
    }
    // Without times, only the order is known.
    return survey_.last_ns == 0
               ? host_.now_ns() + 1
               : std::max(host_.now_ns(), std::clamp(*time_ns, survey_.first_ns, survey_.last_ns) -
                                              survey_.first_ns + kStartNs);
}

void PerfDataSource::drain(EventSink& sink) {
    for (size_t count = 0; count < kRecordsPerDrain; ++count) {
        const std::optional<uint64_t> time_ns = next_time_ns();
        if (!time_ns || *time_ns >= until_ns_) {
            return;
        }
        host_.lives.advance_to(*time_ns);
        const ecap::perf::Record record = records_.take();
        if (record.type != PERF_RECORD_SAMPLE) {
            apply(record);
        } else if (const auto sample = ecap::perf::Sample::read(record, file_)) {
            play(*sample, sink);
        }
    }
}

void PerfDataSource::apply(const ecap::perf::Record& record) {
    ecap::ByteReader fields(record.body);
    switch (record.type) {
        case PERF_RECORD_COMM: {
            const uint32_t pid = fields.u32();
            const uint32_t tid = fields.u32();
            return host_.lives.on_name(pid, tid, fields.c_string(),
                                       (record.misc & PERF_RECORD_MISC_COMM_EXEC) != 0);
        }
        case PERF_RECORD_FORK:
        case PERF_RECORD_EXIT: {
            const uint32_t pid = fields.u32();
            const uint32_t parent_pid = fields.u32();
            const uint32_t tid = fields.u32();
            const uint32_t parent_tid = fields.u32();
            // The kernel's own have a time here, with or without a trailer.
            const bool was_there = fields.u64() == 0;
            return record.type == PERF_RECORD_EXIT
                       ? host_.lives.on_exit(tid)
                       : host_.lives.on_birth(pid, tid, parent_pid, parent_tid, was_there);
        }
        case PERF_RECORD_KSYMBOL: {
            const uint64_t start = fields.u64();
            const uint64_t bytes = fields.u32();
            // After its type.
            fields.u16();
            const bool is_gone = (fields.u16() & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER) != 0;
            host_.kernel.on_generated(start, bytes, is_gone ? "" : fields.c_string());
            return host_.lives.on_kernel_code(start, start + bytes);
        }
        case PERF_RECORD_CGROUP: {
            const uint64_t id = fields.u64();
            return host_.on_cgroup(id, fields.c_string());
        }
        default:
            break;
    }
    const std::optional<ecap::perf::Map> map = ecap::perf::Map::read(record);
    if (map && map->is_of_kernel) {
        host_.kernel.on_map(*map, host_.files.build_id_of(*map));
    } else if (map) {
        host_.lives.on_map(map->pid, host_.files.to_range(*map, host_.now_ns() - kStartNs));
    }
}

void PerfDataSource::play(const ecap::perf::Sample& sample, EventSink& sink) {
    const perf_event_attr& attributes = file_.events[sample.event].attributes;
    const RecordedLives::Life* life = host_.lives.meet(sample.pid, sample.tid);
    const std::string_view thread_name = host_.lives.name_of(sample.tid);
    const std::string_view process_name = host_.lives.name_of(sample.pid);
    RawEvent event{
        .measured = {.time_ns = host_.now_ns(),
                     .tid = sample.tid,
                     .thread_name = thread_name,
                     .count = 1,
                     .cpu_plus_one = sample.cpu && *sample.cpu < kCpuLimit ? *sample.cpu + 1 : 0},
        .pid = sample.pid,
        .process_name = process_name.empty() ? thread_name : process_name,
        .cgroup_id = sample.cgroup_id,
        .stack = stack_.read(sample, attributes)};
    RawStack& stack = event.stack;
    event.is_kernel_thread = sample.mode == PERF_RECORD_MISC_KERNEL && stack.user_frames.empty() &&
                             (life ? !life->has_run_program : sample.pid == 0);
    if (!life || event.is_kernel_thread) {
        stack = {.kernel_frames = stack.kernel_frames, .ending = Ending::kNoUserStack};
    } else if (!stack.copy) {
        stack.is_32_bit = !life->has_high_code;
    }

    samples_without_code_ += life && !life->has_code && sample.mode == PERF_RECORD_MISC_USER;

    const std::vector<ecap::perf::Reading> readings = readings_of(sample, file_);
    if (readings.empty()) {
        return measure(event, sample.event, sample.period, sink);
    }
    // With `-e '{a,b}:S'`, each sample stands for what the whole group has counted since the last.
    for (const auto [id, count] : readings) {
        const std::optional<size_t> index = file_.index_of(id);
        if (!index) {
            continue;
        }
        uint64_t& last = last_readings_[{id, attributes.inherit ? sample.tid : 0}];
        if (count > last) {
            measure(event, *index, count - last, sink);
        }
        last = count;
    }
}

void PerfDataSource::measure(RawEvent& event, size_t index, uint64_t amount, EventSink& sink) {
    const EventType* type = event.measured.type = events_.type_of(index);
    if (type) {
        event.measured.values = {is_counter(*type) ? std::min(amount, kMostEventsOfSample) : 0};
        taken_ += type->counts_as_samples;
        sink.on_event(event);
    }
}

}  // namespace erecord
