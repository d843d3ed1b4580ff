#include "record/source/perf/lent_walker.h"

#include <algorithm>
#include <span>

#include "record/system/clock.h"

namespace erecord {
namespace {

constexpr uint32_t kRuleBuckets = 4096;
// The thread waits for so long at most.
constexpr uint64_t kLongestWalkNs = 5 * kMillisecond;

// As BPF finds it, or 0.
uint64_t find_stack_end(const PerfSample& tick, const PreemptedThread& thread) {
    if (thread.leader().main_stack_end - tick.sp < MAIN_STACK_REACH) {
        return thread.leader().main_stack_end;
    }
    return tick.tid != tick.pid && thread.thread_pointer() - tick.sp < THREAD_STACK_REACH
               ? thread.thread_pointer()
               : 0;
}

}  // namespace

WalkerTables::WalkerTables(uint32_t max_depth)
    : config{.max_depth = max_depth,
             .word_capacity = MOST_MEMORY_WORDS + max_depth * MOST_WORDS_PER_INTERPRETER_FRAME,
             .rule_bucket_mask = kRuleBuckets - 1},
      lasting(sizeof(__u64) * LASTING_BUCKETS(size_t{kRuleBuckets}) * LASTING_BUCKET_WORDS) {}

// The sample has the room that the verifier has found to be enough.
LentWalker::LentWalker(WalkerTables& tables)
    : memory_(sizeof(Room) + SCRATCH_BYTES(tables.config.word_capacity)),
      room_(*memory_.as<Room>()) {
    room_.host.settings = &tables.config;
    room_.host.sample = &room_.scratch;
    room_.host.lasting = tables.lasting.as<__u64>();
    room_.host.read = read;
    room_.host.thread = this;
}

const sample_header* LentWalker::walk(const WalkPlans::Plan& plan, const PerfSample& tick,
                                      const PreemptedThread& thread) {
    sample& scratch = room_.scratch;
    scratch.header = {.time_ns = tick.time_ns,
                      .start_time = plan.known_since_ns,
                      .pid = tick.pid,
                      .tid = tick.tid};
    scratch.walk = {.pc = tick.registers[DWARF_PC],
                    .sp = tick.sp,
                    .bp = tick.registers[DWARF_BP],
                    .stack_end = find_stack_end(tick, thread)};
    std::copy_n(tick.registers.begin(), DWARF_REGISTERS, scratch.copy.registers);
    scratch.second_stack.layout = plan.layout;
    scratch.second_stack.family = plan.family;
    scratch.second_stack.thread_pointer = thread.thread_pointer();
    scratch.second_stack.was_forked = thread.leader().was_forked;
    scratch.has_jit = plan.has_jit;
    scratch.word_count = room_.host.store_count = 0;
    room_.blocks.clear();
    thread_ = &thread;
    deadline_ns_ = now_ns() + kLongestWalkNs;
    plan.walker(&room_.host);
    // A read that failed for want of time may pass for the end of the stack.
    return now_ns() < deadline_ns_ ? &scratch.header : nullptr;
}

std::span<const uint64_t> LentWalker::copy_root_of_stack(const PerfSample& tick,
                                                         const PreemptedThread& thread) {
    const uint64_t bytes = room_.scratch.walk.stack_end - found().gap_end;
    const bool is_across_gap = found().gap_address - tick.sp <= tick.stack.size() &&
                               found().gap_address < found().gap_end &&
                               bytes <= sizeof(room_.stack_root);
    return {room_.stack_root,
            is_across_gap ? thread.read(room_.stack_root, bytes, found().gap_end) / sizeof(uint64_t)
                          : 0};
}

void LentWalker::keep_findings() {
    for (const held_store& store : std::span(room_.host.stores, room_.host.store_count)) {
        *store.place = store.word;
    }
}

__u64 LentWalker::read(void* self, void* to, __u64 bytes, __u64 address) {
    const auto& walker = *static_cast<const LentWalker*>(self);
    return walker.room_.blocks.read(to, bytes, address, [&](void* into, __u64 size, __u64 from) {
        return now_ns() < walker.deadline_ns_ ? walker.thread_->read(into, size, from) : 0;
    });
}

}  // namespace erecord
