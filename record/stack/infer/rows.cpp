#include "record/stack/infer/rows.h"

#include <dwarf.h>

#include <algorithm>
#include <utility>

#include "record/stack/unwind/registers.h"

namespace erecord::infer {
namespace {

// The register to measure from: one that the kernel's walk keeps, or else one that calls preserve.
std::optional<uint8_t> find_base(const FrameState& state, uint8_t base, bool prefers_bp) {
    const Arch& arch = state.arch();
    for (const unsigned number :
         {prefers_bp && state.is_linked() ? arch.bp : arch.sp, arch.sp, arch.bp}) {
        if (state.get(number).base == base) {
            return number;
        }
    }
    std::optional<uint8_t> found;
    for (unsigned number = 0; number < arch.pc; ++number) {
        if (state.get(number).base == base && (!found || arch.is_scratch(*found))) {
            found = number;
        }
    }
    return found;
}

// Of a word in the part of the frame that has moved.
std::optional<Expression> load_moved(const FrameState& state, Value place) {
    const std::optional<uint8_t> base = find_base(state, Value::kMoved, true);
    if (!base) {
        return std::nullopt;
    }
    return Expression{{static_cast<uint8_t>(DW_OP_breg0 + *base),
                       static_cast<uint64_t>(place.offset - state.get(*base).offset)},
                      {DW_OP_deref}};
}

bool add_cfa(Rule& rule, const FrameState& state, bool prefers_bp) {
    const Arch& arch = state.arch();
    const std::optional<uint8_t> base = find_base(state, Value::kCfa, prefers_bp);
    for (const FrameState::Slot& slot : state.slots()) {
        const bool is_better = slot.value.base == Value::kCfa && base != arch.sp && base != arch.bp;
        if (const auto load = is_better ? load_moved(state, slot.place) : std::nullopt) {
            rule.cfa = *load;
            if (slot.value.offset != 0) {
                rule.cfa.push_back({DW_OP_plus_uconst, static_cast<uint64_t>(-slot.value.offset)});
            }
            return true;
        }
    }
    rule.cfa_register = base.value_or(0);
    rule.cfa_offset = -state.get(rule.cfa_register).offset;
    return base.has_value();
}

// `column` is the register that the caller had it in.
bool add_register(Rule& rule, const FrameState& state, uint8_t number, uint8_t column) {
    const Value value{column};
    const FrameState::Slot* slot = state.find_slot(value);
    if (slot && slot->place.base == Value::kCfa) {
        rule.saved.push_back({number, slot->place.offset});
    } else if (const auto load = slot ? load_moved(state, slot->place) : std::nullopt) {
        rule.computed.push_back({number, *load});
    } else if (state.get(number) != value) {
        const std::optional<uint8_t> holder =
            state.get(column) == value ? column : state.find_register(value);
        if (!holder) {
            return false;
        }
        rule.computed.push_back({number, {{DW_OP_bregx, *holder, 0}}});
    }
    return true;
}

// Empty where none leads to the caller.
std::optional<Rule> to_rule(const FrameState& state, bool prefers_bp) {
    const Arch& arch = state.arch();
    if (!state.leads_to_caller()) {
        return std::nullopt;
    }
    Rule rule{.is_inferred = true,
              .lost = arch.has_link_register() ? register_bit(arch.return_column) : 0};
    for (unsigned number = 0; number < arch.pc; ++number) {
        if (arch.preserved_by_calls >> number & 1 && !add_register(rule, state, number, number)) {
            rule.lost |= register_bit(number);
        }
    }
    return add_cfa(rule, state, prefers_bp) &&
                   add_register(rule, state, arch.pc, arch.return_column)
               ? std::optional(std::move(rule))
               : std::nullopt;
}

// Where there is a link register, compilers save a register only on the paths that use it. So one
// that is saved anywhere may have been changed on the way into an adopted part.
uint64_t saved_anywhere(const Trace& trace) {
    uint64_t saved = 0;
    for (const FrameState& state : trace.states()) {
        for (const FrameState::Slot& slot : state.slots()) {
            const bool is_other =
                state.arch().has_link_register() && slot.value.base < state.arch().bp;
            saved |= is_other ? register_bit(slot.value.base) : 0;
        }
    }
    return saved;
}

std::optional<Rule> rule_of_step(const Trace& trace, const Trace::Step& step, uint64_t doubted) {
    FrameState state = trace.state(step.state);
    if (step.flow == Effect::Flow::kCall) {
        state.return_from_call();
    }
    std::optional<Rule> rule =
        to_rule(state, trace.restores_sp() || !state.arch().has_link_register());
    if (rule && !state.has_no_frame()) {
        for (const SavedRegister& saved : rule->saved) {
            doubted &= ~register_bit(saved.number);
        }
        rule->lost |= doubted;
    }
    return rule;
}

}  // namespace

std::vector<Row> to_rows(const Trace& trace, Trace::StateId first_adopted) {
    std::vector<std::pair<uint64_t, Trace::Step>> steps(trace.steps().begin(), trace.steps().end());
    std::ranges::sort(steps, {}, &decltype(steps)::value_type::first);
    const uint64_t doubted = saved_anywhere(trace);
    std::vector<Row> rows;
    std::optional<Rule> rule;
    const Trace::Step* like = nullptr;
    for (const auto& [address, step] : steps) {
        if (!like || like->state != step.state || like->flow == Effect::Flow::kCall ||
            step.flow == Effect::Flow::kCall) {
            rule = rule_of_step(trace, step, step.state >= first_adopted ? doubted : 0);
            like = &step;
        }
        if (rule && !rows.empty() && rows.back().end >= address && rows.back().rule == *rule) {
            rows.back().end = std::max(rows.back().end, address + step.length);
        } else if (rule) {
            rows.push_back({*rule, address, address + step.length});
        }
    }
    return rows;
}

}  // namespace erecord::infer
