#include "record/stack/arch/arm64/conventions.h"

#include <dwarf.h>

#include "record/stack/unwind/expression.h"
#include "record/stack/unwind/registers.h"

namespace erecord::arm64 {

namespace {

using Kind = SimpleRule::Kind;
using Link = Rule::Link;

Expression link_register() {
    return {{DW_OP_bregx, kLink, 0}};
}

// Its frame has the return address at its bottom, and the frame pointer below that. The kernel is
// told the frame's size in place of a detour's argument.
SimpleRule simplify_switch(const Rule& rule, const SavedRegister* pc) {
    if (rule.detour && !rule.detour->kernel_number) {
        return {};
    }
    return {.kind = Kind::kOtherStack,
            .offset = pc ? -pc->cfa_offset : 0,
            .bp_distance = 2 * kWord,
            .detour = rule.detour ? rule.detour->kernel_number : uint8_t{0}};
}

}  // namespace

Rule leaf_frame(int64_t bytes) {
    return {.cfa_register = kSp,
            .cfa_offset = bytes,
            .computed = {{kPc, link_register()}},
            .lost = register_bit(kLink)};
}

Rule linked_frame(int64_t bytes) {
    return {.cfa_register = kFp,
            .cfa_offset = bytes,
            .saved = {{kFp, -bytes}, {kPc, kWord - bytes}},
            .lost = register_bit(kLink)};
}

bool returns_by_link(const Rule& rule) {
    const ComputedRegister* pc = rule.find_computed(kPc);
    return pc && pc->value == link_register();
}

SimpleRule simplify(const Rule& rule) {
    if (rule.ending) {
        return {.kind = rule.link == Link::kPlantedRoot ? Kind::kPlantedRoot : Kind::kEnd,
                .ending = *rule.ending};
    }
    if (rule.link == Link::kSignal) {
        return {Kind::kSignal};
    }
    const SavedRegister* pc = rule.find_saved(kPc);
    const SavedRegister* fp = rule.find_saved(kFp);
    if (rule.link == Link::kStackSwitch || rule.link == Link::kDetour) {
        return simplify_switch(rule, pc);
    }
    const SavedRegister* link = rule.find_saved(kLink);
    const bool is_injected = rule.link == Link::kInterrupt && pc && link &&
                             link->cfa_offset == -kInjectedBytes && rule.cfa_register == kSp;
    if ((rule.link != Link::kCall && !is_injected) || !rule.cfa.empty() || rule.restores(kSp) ||
        rule.find_computed(kFp) || (rule.is_inferred && (rule.lost & register_bit(kFp)) != 0) ||
        (rule.cfa_register != kSp && rule.cfa_register != kFp) ||
        (pc ? pc->cfa_offset >= 0 : !returns_by_link(rule)) || (fp && fp->cfa_offset >= 0)) {
        return {};
    }
    return {.kind = is_injected                ? Kind::kSpInterrupt
                    : rule.cfa_register == kSp ? Kind::kSp
                                               : Kind::kBp,
            .offset = rule.cfa_offset,
            .bp_distance = fp ? -fp->cfa_offset : 0,
            .pc_distance = pc ? -pc->cfa_offset : 0};
}

}  // namespace erecord::arm64
