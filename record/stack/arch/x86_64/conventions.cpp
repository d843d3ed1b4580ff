#include "record/stack/arch/x86_64/conventions.h"

#include <dwarf.h>

#include "record/stack/unwind/expression.h"
#include "record/stack/unwind/registers.h"

namespace erecord::x86 {

namespace {

using Kind = SimpleRule::Kind;
using Link = Rule::Link;

constexpr int64_t kWord = 8;

// The offset, where the expression is `*(number + offset)`.
std::optional<int64_t> as_load_from(const Expression& expression, unsigned number) {
    // libdw starts a register's expression by pushing the CFA, used or not.
    const size_t start = !expression.empty() && expression[0].code == DW_OP_call_frame_cfa;
    if (expression.size() != start + 2 || expression[start].code != DW_OP_breg0 + number ||
        expression[start + 1].code != DW_OP_deref) {
        return std::nullopt;
    }
    return expression[start].first;
}

// Its frame holds nothing but the return address and perhaps bp.
SimpleRule simplify_switch(const Rule& rule) {
    const bool saves_bp = rule.restores(kRbp);
    if (rule.cfa_offset != (1 + saves_bp) * kWord || (rule.detour && !rule.detour->kernel_number)) {
        return {};
    }
    return {.kind = Kind::kOtherStack,
            .offset = rule.detour_argument,
            .bp_distance = saves_bp ? 2 * kWord : 0,
            .detour = rule.detour ? rule.detour->kernel_number : uint8_t{0}};
}

}  // namespace

Rule sized_frame(const Arch& arch, uint64_t bytes, bool saves_bp) {
    const int64_t word = arch.word_bytes;
    Rule rule{.cfa_register = static_cast<uint8_t>(arch.sp),
              .cfa_offset = static_cast<int64_t>(bytes) + word,
              .saved = {{static_cast<uint8_t>(arch.pc), -word}}};
    if (saves_bp) {
        rule.saved.push_back({static_cast<uint8_t>(arch.bp), -2 * word});
    }
    return rule;
}

Rule linked_frame(const Arch& arch) {
    Rule rule = sized_frame(arch, arch.word_bytes, true);
    rule.cfa_register = arch.bp;
    return rule;
}

SimpleRule simplify(const Rule& rule) {
    if (rule.ending) {
        return {.kind = rule.link == Link::kPlantedRoot ? Kind::kPlantedRoot : Kind::kEnd,
                .ending = *rule.ending};
    }
    if (rule.link == Link::kStackSwitch || rule.link == Link::kDetour) {
        return simplify_switch(rule);
    }
    if (rule.link == Link::kSignal) {
        return {as_load_from(rule.cfa, kRsp) == kUcontextSp ? Kind::kSignal : Kind::kNone};
    }
    const SavedRegister* pc = rule.find_saved(kRip);
    const SavedRegister* bp = rule.find_saved(kRbp);
    const ComputedRegister* far_bp = rule.find_computed(kRbp);
    if (rule.link == Link::kCatch || !pc || pc->cfa_offset != -kWord || rule.restores(kRsp) ||
        (rule.is_inferred && (rule.lost & register_bit(kRbp)) != 0)) {
        return {};
    }
    if (!rule.cfa.empty()) {
        const auto offset = as_load_from(rule.cfa, kRbp);
        return offset && far_bp && as_load_from(far_bp->value, kRbp) == 0
                   ? SimpleRule{Kind::kBpIndirect, -*offset}
                   : SimpleRule{};
    }
    if (far_bp || (bp && bp->cfa_offset == 0) ||
        (rule.cfa_register != kRsp && rule.cfa_register != kRbp)) {
        return {};
    }
    const Kind by_sp = rule.link == Link::kInterrupt ? Kind::kSpInterrupt : Kind::kSp;
    return {rule.cfa_register == kRsp ? by_sp : Kind::kBp, rule.cfa_offset,
            bp ? -bp->cfa_offset : 0};
}

}  // namespace erecord::x86
