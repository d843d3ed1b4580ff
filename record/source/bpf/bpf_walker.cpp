#include "record/source/bpf/bpf_walker.h"

#include <bpf/bpf.h>

#include <bit>

#include "record/source/bpf/skeleton.h"

namespace erecord {

namespace {

static_assert(KernelWalker::kBlockBytes == BLOCK_BYTES);

constexpr int64_t kWord = sizeof(uint64_t);

uint32_t pack(rule_kind kind, int64_t offset, int64_t bp_distance = 0) {
    const bool fits = offset % kWord == 0 && offset >= 0 &&
                      offset / kWord <= RULE_MAX_OFFSET_WORDS && bp_distance % kWord == 0 &&
                      bp_distance >= 0 && bp_distance / kWord <= RULE_MAX_BP_WORDS;
    return fits ? kind | bp_distance / kWord << 3 | offset / kWord << 7 : int64_t{RULE_NONE};
}

uint32_t pack_frame(rule_kind kind, const SimpleRule& rule) {
    const frame_shape wanted{static_cast<uint64_t>(rule.offset),
                             static_cast<uint64_t>(rule.bp_distance),
                             static_cast<uint64_t>(rule.pc_distance)};
    const uint32_t bits = (kind | pack_frame_shape(wanted) << 3) % (1U << RULE_BITS);
    const frame_shape got = unpack_frame_shape(RULE_SHAPE(bits));
    const bool fits = got.bytes == wanted.bytes && got.bp_distance == wanted.bp_distance &&
                      got.pc_distance == wanted.pc_distance &&
                      (got.pc_distance != 0 || got.bp_distance == 0);
    return fits ? bits : uint32_t{RULE_NONE};
}

// RULE_NONE where the bits cannot say it.
uint32_t pack(const SimpleRule& rule) {
    using enum SimpleRule::Kind;
    switch (rule.kind) {
        case kSp:
            return pack_frame(RULE_SP, rule);
        case kSpInterrupt:
            return pack_frame(RULE_SP_INTERRUPT, rule);
        case kBp:
            return pack_frame(RULE_BP, rule);
        case kOtherStack:
            return pack(RULE_SWITCH, rule.offset,
                        (rule.detour + (rule.bp_distance ? SWITCH_SAVES_BP : 0)) * kWord);
        case kBpIndirect:
            return pack(RULE_BP_INDIRECT, rule.offset);
        case kSignal:
            return RULE_SIGNAL;
        case kEnd:
            return pack(RULE_END, static_cast<int64_t>(rule.ending) * kWord);
        case kPlantedRoot:
            return RULE_PLANTED_ROOT;
        case kNone:
            break;
    }
    return RULE_NONE;
}

}  // namespace

BpfWalker::BpfWalker(const BpfPrograms& programs)
    : pids_(bpf_map__fd(programs.object().maps.pids)),
      globals_(programs.globals()),
      rules_(programs.rules()),
      stages_(programs.config()) {
    stages_.add_event(
        {*programs.object().obj, *programs.object().progs.on_tick, programs.config()});
}

bool BpfWalker::publish(const WalkPlan& plan) {
    // First, as it may take milliseconds.
    const uint32_t stage =
        plan.interpreter.empty() ? LAST_STAGE : stages_.try_to_load(plan.interpreter);
    target state{};
    if (bpf_map_lookup_elem(pids_, &plan.pid, &state) != 0 ||
        (plan.start_time && state.start_time != plan.start_time)) {
        return false;
    }
    state.exec_id = plan.start_time ? plan.exec_id : ANY_EXEC_ID;
    state.rules_key = plan.rules_key;
    state.has_jit = plan.has_jit;
    state.first_stage = stage;
    state.interpreter_family = plan.interpreter_family;
    state.own_stacks = std::bit_cast<own_stacks_layout>(plan.own_stacks);
    state.interpreter = std::bit_cast<interpreter_layout>(plan.interpreter_layout);
    state.labels = std::bit_cast<labels_layout>(plan.labels);
    if (plan.has_jit || !plan.interpreter.empty() || plan.labels.words != WalkPlan().labels.words ||
        plan.own_stacks.words != WalkPlan().own_stacks.words) {
        globals_.has_runtime[state.program_slot % PROGRAM_SLOTS] = true;
    }
    bpf_map_update_elem(pids_, &plan.pid, &state, BPF_EXIST);
    return true;
}

bool BpfWalker::teach(uint32_t rules_key, uint64_t first, uint64_t last, const SimpleRule& rule) {
    const uint32_t bits = pack(rule);
    return bits != RULE_NONE && rules_.teach(rules_key, first, last, bits);
}

}  // namespace erecord
