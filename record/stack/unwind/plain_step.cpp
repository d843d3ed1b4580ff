#include "record/stack/unwind/plain_step.h"

#include <utility>

#include "record/stack/unwind/registers.h"

namespace erecord {

PlainStep PlainStep::of(const Rule* rule, const Arch& arch) {
    constexpr PlainStep kNotPlain{.kind = Kind::kNotPlain};
    if (!rule || rule->link != Rule::Link::kCall) {
        return kNotPlain;
    }
    if (rule->ending) {
        return {.kind = Kind::kEnd};
    }
    const SavedRegister* pc = rule->find_saved(arch.pc);
    const SavedRegister* bp = rule->find_saved(arch.bp);
    const bool is_plain = rule->cfa.empty() && rule->computed.empty() &&
                          (rule->cfa_register == arch.sp || rule->cfa_register == arch.bp) &&
                          !rule->restores(arch.sp) && !(rule->lost & register_bit(arch.bp));
    const bool fits = rule->cfa_offset >= 0 && rule->cfa_offset <= kLargestFrame && pc &&
                      std::in_range<int16_t>(pc->cfa_offset) &&
                      (!bp || (bp->cfa_offset != 0 && std::in_range<int16_t>(bp->cfa_offset)));
    if (!is_plain || !fits) {
        return kNotPlain;
    }
    return {.kind = rule->cfa_register == arch.sp ? Kind::kFromSp : Kind::kFromBp,
            .is_inferred = rule->is_inferred,
            .cfa_offset = static_cast<int32_t>(rule->cfa_offset),
            .bp_offset = static_cast<int16_t>(bp ? bp->cfa_offset : 0),
            .pc_offset = static_cast<int16_t>(pc->cfa_offset)};
}

}  // namespace erecord
