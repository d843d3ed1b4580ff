#include "record/source/bpf/ring_records.h"

#include <bit>
#include <cstring>
#include <utility>

#include "format/capture/series.h"
#include "record/model/ending.h"
#include "record/model/event_types.h"

namespace erecord {

namespace {

static_assert(static_cast<int>(Ending::kTruncated) == WALK_TRUNCATED &&
              static_cast<int>(Ending::kBadFrame) == WALK_BAD_FRAME &&
              static_cast<int>(Ending::kStackSwitch) == WALK_STACK_SWITCH);
static_assert(static_cast<int>(StackKind::kOther) == STACK_OTHER);
static_assert(kCodeReachBytes == CODE_REACH_BYTES && kMostKernelFrames == MAX_KERNEL_FRAMES);

}  // namespace

std::string_view to_name(const char (&comm)[COMM_BYTES]) {
    return {comm, ::strnlen(comm, COMM_BYTES)};
}

RawEvent to_event(const sample_header& header, const EventType& type) {
    const bool is_unfinished = header.flags & SAMPLE_UNFINISHED;
    const bool is_counted = header.type != RECORD_COPY && header.rules_key != 0;
    return {.measured = {.type = &type,
                         .time_ns = header.time_ns,
                         .tid = header.tid,
                         .thread_name = to_name(header.thread_name),
                         .count = is_unfinished ? 0 : 1 + header.extra_weight,
                         .cpu_plus_one = header.cpu_plus_one,
                         .values = {header.amount}},
            .pid = header.pid,
            .process_name = to_name(header.process_name),
            .is_kernel_thread = (header.flags & SAMPLE_KERNEL_THREAD) != 0,
            .start_time = header.start_time,
            .exec_id = header.exec_id,
            .cgroup_id = header.cgroup_id,
            .stack = {.kernel_leaf_flags =
                          (header.flags & SAMPLE_ON_MUTEX ? ecap::kOnMutex : 0) |
                          (header.flags & SAMPLE_ON_CONNECTION ? ecap::kOnConnection : 0),
                      .ending = static_cast<Ending>(header.ending),
                      .rules_key = header.rules_key,
                      .is_32_bit = (header.flags & SAMPLE_32_BIT) != 0,
                      .was_interpreter_walked = (header.flags & SAMPLE_INTERPRETED) != 0,
                      .interpreter_ending = static_cast<Ending>(header.interpreter_ending),
                      .quiet_until_ns =
                          header.flags & SAMPLE_BEGINS_PAUSE ? END_OF_PAUSE_NS(header.time_ns) : 0},
            .stack_id = is_counted || is_unfinished ? std::optional<uint64_t>(header.stack_id)
                                                    : std::nullopt,
            .is_unfinished = is_unfinished};
}

StackCopy to_copy(const stack_copy& copy, std::span<const std::byte> bytes) {
    return {.registers = as_words(copy.registers, DWARF_REGISTERS),
            .has_all_registers = copy.has_all_registers != 0,
            .pc_is_exact = copy.pc_is_exact != 0,
            .kind = static_cast<StackKind>(copy.stack_kind),
            .address = copy.address,
            .bytes = bytes,
            .gap_address = copy.gap_address,
            .gap_bytes = copy.gap_bytes,
            .runtime_words = std::bit_cast<RuntimeWords>(copy.runtime_words),
            .code = {copy.code, copy.code_bytes}};
}

RawCount to_count(const count_key& key, const count& counted, const EventType& type) {
    return {.measured = {.type = &type,
                         .time_ns = counted.last_ns,
                         .tid = key.tid,
                         .thread_name = to_name(key.thread_name),
                         .count = static_cast<uint32_t>(counted.samples),
                         .cpu_plus_one = key.cpu_plus_one,
                         .values = std::bit_cast<ecap::Values>(counted.values)},
            .stack_id = key.stack_id,
            .lacks_stack = key.lacks_stack != 0};
}

void pass_on_record(const sample_header& header, const EventType& type, EventSink& sink) {
    RawEvent event = to_event(header, type);
    if (header.type == RECORD_SEEN) {
        return sink.on_count({event.measured, header.stack_id});
    }
    const auto* words = reinterpret_cast<const __u64*>(&header + 1);
    const auto take = [&words](size_t count) {
        return as_words(std::exchange(words, words + count), count);
    };
    event.stack.kernel_frames = take(header.kernel_frames);
    event.stack.label_words = take(header.label_words);
    event.stack.interpreter_words = take(header.interpreter_words);
    event.stack.memory_words = take(header.memory_words);
    event.stack.user_frames = take(header.user_frames);
    if (header.type != RECORD_COPY) {
        return sink.on_event(event);
    }
    const auto* sent = reinterpret_cast<const stack_copy*>(words);
    const StackCopy copy =
        to_copy(*sent, {reinterpret_cast<const std::byte*>(sent + 1), sent->bytes});
    event.stack.copy = &copy;
    sink.on_event(event);
}

}  // namespace erecord
