#include "report/fleet/read/segment_builder.h"

#include <algorithm>

#include "format/base/length_classes.h"

namespace ereport::fleet {
namespace {

using ecap::Segment;

constexpr const char* kBlurredName = "[rolled up]";

}  // namespace

uint32_t SegmentBuilder::Numbers::add(uint32_t key) {
    keys_.push_back(key);
    return ids_[key] = keys_.size();
}

void SegmentBuilder::Numbers::clear() {
    for (const uint32_t key : keys_) {
        ids_[key] = 0;
    }
    keys_.clear();
}

SegmentBuilder::SegmentBuilder(const StackStore& store,
                               const std::map<uint64_t, ThreadRow>& threads)
    : store_(store),
      thread_rows_(threads),
      frames_(store.frames().size()),
      nodes_(store.nodes().size()) {}

void SegmentBuilder::begin(const Selection::Recording& recording, const Window& times,
                           bool is_blurred) {
    const uint64_t zero_ns = recording.origin.start_unix_ns;
    segment_ = {.recording_id = recording.recording_id,
                .origin = recording.origin,
                .start_ns = times.from_ns - zero_ns,
                .end_ns = times.to_ns - zero_ns,
                .new_from_ns = times.from_ns - zero_ns};
    // Row 0 of each table is blank.
    segment_.modules.emplace_back();
    segment_.processes.emplace_back();
    segment_.threads.emplace_back();
    segment_.functions.emplace_back();
    segment_.frames.emplace_back();
    segment_.nodes.emplace_back();
    is_blurred_ = is_blurred;
    if (is_blurred) {
        segment_.origin.host_name = kBlurredName;
    }
    frames_.clear();
    nodes_.clear();
    modules_ = {{0, 0}};
    processes_.clear();
    threads_ = {{0, 0}};
}

uint32_t SegmentBuilder::add_module(uint64_t id) {
    const auto [found, is_new] = modules_.try_emplace(id, segment_.modules.size());
    if (is_new) {
        segment_.modules.push_back(store_.module(id));
    }
    return found->second;
}

uint32_t SegmentBuilder::add_frame(uint32_t number) {
    if (frames_[number] != 0) {
        return frames_[number];
    }
    const FrameRow& row = store_.frames()[number];
    segment_.frames.push_back({row.address, add_module(row.module), row.flags,
                               row.function_distance, static_cast<uint32_t>(segment_.names.size()),
                               static_cast<uint32_t>(row.names.size())});
    for (size_t level = 0; level < row.names.size(); ++level) {
        segment_.names.push_back(
            {static_cast<uint32_t>(segment_.functions.size()), row.lines.at(level)});
        segment_.functions.push_back({row.names[level], row.mangled_names.at(level),
                                      row.files.at(level), row.start_lines.at(level)});
    }
    return frames_.add(number);
}

uint32_t SegmentBuilder::add_node(uint32_t number) {
    const NodeTable& all = store_.nodes();
    path_.clear();
    for (; number != 0 && nodes_[number] == 0; number = all[number].parent) {
        path_.push_back(number);
    }
    uint32_t id = nodes_[number];
    for (auto next = path_.rbegin(); next != path_.rend(); ++next) {
        segment_.nodes.push_back({id, add_frame(all[*next].frame)});
        id = nodes_.add(*next);
    }
    return id;
}

uint32_t SegmentBuilder::add_process(const ThreadRow& row) {
    if (row.has_process == 0) {
        return 0;
    }
    const auto [found, is_new] = processes_.try_emplace(
        {row.pid, row.serial, row.process, row.executable, row.cgroup, row.arguments},
        segment_.processes.size());
    if (is_new) {
        const uint32_t executable = add_module(row.executable);
        segment_.processes.push_back(
            is_blurred_
                ? Segment::Process{.name = row.process,
                                   .executable = executable,
                                   .cgroup = kBlurredName,
                                   .container_id = kBlurredName}
                : Segment::Process{row.pid, row.serial, row.process, executable, row.cgroup,
                                   row.container, row.arguments, row.is_kernel_thread != 0});
    }
    for (size_t index = 0; index < row.runtimes.size(); ++index) {
        segment_.runtimes[{found->second, row.runtimes[index]}] = {
            row.runtimes[index], row.runtime_versions.at(index),
            row.runtime_is_supported.at(index) != 0};
    }
    return found->second;
}

uint32_t SegmentBuilder::add_thread(uint64_t id) {
    const auto [found, is_new] = threads_.try_emplace(id, segment_.threads.size());
    if (is_new) {
        const ThreadRow& row = thread_rows_.at(id);
        Segment::Thread thread{add_process(row), is_blurred_ ? 0 : row.tid,
                               is_blurred_ ? kBlurredName : row.thread_name};
        for (size_t index = 0; index < row.request_keys.size(); ++index) {
            thread.labels.emplace_back(row.request_keys[index], row.request_values.at(index));
        }
        segment_.threads.push_back(std::move(thread));
    }
    return found->second;
}

Segment::Sample SegmentBuilder::sample_of(uint64_t thread, const StackId& stack) {
    const StackStore::Stack& parts = store_.stack(stack);
    return {.thread = add_thread(thread),
            .user_stack = add_node(parts.user),
            .kernel_stack = add_node(parts.kernel),
            .interpreter_stack = add_node(parts.interpreter),
            .ending = parts.ending,
            .interpreter_ending = parts.interpreter_ending};
}

// A segment counts in 32 bits.
void SegmentBuilder::add(const Answer& answer, const Measure& row) {
    Measure rest = row;
    for (uint64_t pieces = row.occurrences / UINT32_MAX + 1; pieces > 0; --pieces) {
        Measure piece = rest;
        for (uint64_t Measure::*sum : {&Measure::occurrences, &Measure::value1, &Measure::value2}) {
            piece.*sum /= pieces;
            rest.*sum -= piece.*sum;
        }
        add_piece(answer, piece);
    }
}

// A time from before the recording's start wraps, and wraps back when a report adds that.
void SegmentBuilder::add_piece(const Answer& answer, const Measure& row) {
    const uint64_t zero_ns = segment_.origin.start_unix_ns;
    const uint64_t from_ns = row.from_ns - zero_ns;
    if (answer.is_resident) {
        segment_.residents.push_back({from_ns, from_ns + row.length_ns, row.value1,
                                      add_process(thread_rows_.at(row.thread))});
        return;
    }
    Segment::Sample sample = sample_of(row.thread, row.stack);
    sample.time_ns = row.time_ns - zero_ns;
    sample.count = row.occurrences;
    sample.cpu_plus_one = row.cpu_plus_one;
    sample.queueing = static_cast<ecap::Queueing>(row.queueing);
    const ecap::Values values{row.value1, row.value2};
    if (!answer.type) {
        segment_.ended_waits.push_back(
            {sample,
             sample_of(row.waker_thread, row.waker_stack),
             values,
             {.longest = {row.length_ns, from_ns},
              .lock = add_node(store_.stack(row.lock_stack).user),
              .length_class = std::min<uint8_t>(row.length_class, LAST_LENGTH_CLASS),
              .by =
                  std::min(static_cast<ecap::EndedBy>(row.outcome), ecap::EndedBy::kNothingYet)}});
        return;
    }
    const EventType& type = *answer.type;
    Segment::Series& series = is_counter(type) ? segment_.counted[std::string(type.name)]
                                               : segment_.series[series_of(type)];
    series.rows.push_back(sample);
    if (!type.report.is_periodic()) {
        series.values.push_back(values);
    }
    if (is_held(type)) {
        series.holds.push_back(
            {from_ns,
             row.length_ns == Segment::Hold::kUnreleased ? row.length_ns : from_ns + row.length_ns,
             static_cast<ecap::ReleaseCause>(row.outcome)});
    }
}

}  // namespace ereport::fleet
