#include "record/stack/arch/arm64/inferred_rules.h"

#include <set>

#include "record/model/ending.h"
#include "record/stack/arch/arm64/conventions.h"
#include "record/stack/arch/arm64/decoder.h"
#include "record/stack/arch/arm64/instructions.h"
#include "record/stack/arch/arm64/outlook.h"
#include "record/stack/unwind/registers.h"

namespace erecord::arm64 {
namespace {

// Each 32 may cost a read of the process.
constexpr size_t kMostJitInstructions = 128;
constexpr size_t kMostFileInstructions = 1024;
// They differ only in the sizes of frames, so real programs need a few hundred.
constexpr size_t kMostRules = 4096;

// A frame keeps its rule for longer than its walk.
const Rule* keep(const std::optional<Rule>& rule) {
    static const Rule kUnknown = Rule::end(Ending::kNoUnwindData);
    static std::set<Rule> rules;
    if (!rule || (rules.size() >= kMostRules && !rules.contains(*rule))) {
        return &kUnknown;
    }
    return &*rules.insert(*rule).first;
}

std::optional<uint64_t> return_address_at(const Cursor& frame, uint64_t slot) {
    const std::optional<uint64_t> word = frame.stack.read(slot);
    return word ? std::optional(*word & frame.arch.address_mask) : std::nullopt;
}

// A frame pointer does not tell where its frame ends, but the caller's own gives that away.
std::optional<uint64_t> sp_by_frame_pointer(CodeView& code, const Cursor& walk, const Rule& rule,
                                            uint64_t fp) {
    const SavedRegister* saved_fp = rule.find_saved(kFp);
    if (!saved_fp || rule.cfa_register != kSp ||
        !follows_call(code, return_address_at(walk, fp + kWord).value_or(0))) {
        return std::nullopt;
    }
    return fp - saved_fp->cfa_offset - rule.cfa_offset;
}

// Generated code does not ask where the frame of its callee ends.
std::optional<Rule> by_frame_pointer(CodeView& code, const Cursor& frame) {
    const uint64_t fp = frame.bp();
    const uint64_t caller = return_address_at(frame, fp + kWord).value_or(0);
    const Mapping* mapping = fp >= frame.sp() ? code.find(caller - 1) : nullptr;
    if (!mapping) {
        return std::nullopt;
    }
    const Rule* next = code.rule_at(caller - 1);
    int64_t bytes = 2 * kWord;
    if (next && !next->ending && next->cfa_register != kFp) {
        const std::optional<uint64_t> sp =
            sp_by_frame_pointer(code, frame, *next, frame.stack.read(fp).value_or(0));
        bytes = static_cast<int64_t>(sp.value_or(fp) - fp);
    }
    if (bytes < 2 * kWord || (!mapping->binary->is_anonymous() && !follows_call(code, caller))) {
        return std::nullopt;
    }
    Rule rule = linked_frame(bytes);
    rule.lost = kAllRegisters;
    return rule;
}

// JIT compilers that can be profiled keep a frame pointer wherever they call.
std::optional<Rule> in_jit_code(CodeView& code, const Cursor& frame) {
    if (!frame.pc_is_exact) {
        return by_frame_pointer(code, frame);
    }
    const auto read = [&](uint64_t address) {
        const std::string_view sampled = code.sampled_at(address);
        return sampled.size() >= kInstructionBytes ? sampled : code.bytes_at(address);
    };
    Outlook outlook = look_ahead(read, frame.pc(), kMostJitInstructions);
    if (outlook.rule) {
        return std::move(outlook.rule);
    }
    // Outside its frame, a function has its caller's frame pointer, which would skip that caller.
    const uint64_t link = frame.registers.get(kLink).value_or(0) & frame.arch.address_mask;
    return outlook.has_frame || link == return_address_at(frame, frame.bp() + kWord)
               ? by_frame_pointer(code, frame)
               : std::nullopt;
}

// For a runtime's assembly, which the analysis leaves alone. Not a virtual machine's, which may
// have frames that only that can tell.
std::optional<Rule> by_looking_ahead(CodeView& code, const Mapping& mapping, const Cursor& frame) {
    const uint64_t address = frame.pc() - (frame.pc_is_exact ? 0 : kInstructionBytes);
    UnwindTable* table = code.table(mapping);
    if (!table || table->analyses(mapping.to_file_offset(address)) || code.has_jit()) {
        return std::nullopt;
    }
    return look_ahead([&](uint64_t at) { return code.bytes_at(at); }, address,
                      kMostFileInstructions)
        .rule;
}

std::optional<Rule> in_file(CodeView& code, const Mapping& mapping, const Cursor& frame) {
    const bool is_after_clone = ends_with_clone(code.bytes_at(frame.pc() - kAfterCloneBytes));
    const std::optional<uint64_t> result = frame.registers.get(0);
    if (!is_after_clone) {
        return by_looking_ahead(code, mapping, frame);
    }
    if (!frame.pc_is_exact || !result) {
        return std::nullopt;
    }
    if (*result == 0) {
        return Rule::end(Ending::kComplete);
    }
    const Rule* before = code.rule_at(frame.pc() - kAfterCloneBytes);
    return before ? std::optional(*before) : std::nullopt;
}

}  // namespace

bool return_from_generated(CodeView& code, Cursor& cursor, uint64_t pc, uint64_t sp,
                           std::optional<uint64_t> fp) {
    const Rule* rule = code.rule_at((pc & cursor.arch.address_mask) - 1);
    if (rule && !rule->ending && rule->cfa_register != kFp) {
        const uint64_t exact = sp_by_frame_pointer(code, cursor, *rule, fp.value_or(0)).value_or(0);
        if (exact < sp) {
            return false;
        }
        sp = exact;
    }
    cursor.return_to(pc, sp, fp);
    return true;
}

RuleSpan infer_rule(CodeView& code, const Mapping& mapping, const Cursor& frame) {
    return {keep(mapping.binary->is_anonymous() ? in_jit_code(code, frame)
                                                : in_file(code, mapping, frame))};
}

}  // namespace erecord::arm64
