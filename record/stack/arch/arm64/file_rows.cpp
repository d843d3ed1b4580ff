#include "record/stack/arch/arm64/file_rows.h"

#include <algorithm>

#include "format/elf/module.h"
#include "record/model/ending.h"
#include "record/stack/arch/arm64/conventions.h"
#include "record/stack/arch/arm64/decoder.h"
#include "record/stack/arch/arm64/instructions.h"
#include "record/stack/arch/arm64/jump_rules.h"
#include "record/stack/arch/arm64/outlook.h"
#include "record/stack/unwind/registers.h"
#include "record/stack/unwind/unwind_data.h"

namespace erecord::arm64 {

namespace {

constexpr size_t kMostInstructions = 1024;
// So much of a row is read on either side of an address.
constexpr uint64_t kReachBytes = 2048;
// Of a prologue, or an epilogue.
constexpr uint64_t kLongestEdgeBytes = 128;

// The link register is the caller's own again only after a signal.
void forget_link(Rule& rule) {
    std::erase_if(rule.saved, [](const SavedRegister& saved) { return saved.number == kLink; });
    std::erase_if(rule.computed, [](const ComputedRegister& its) { return its.number == kLink; });
    rule.lost |= register_bit(kLink);
}

// The dynamic linker's resolver leaves out of its frame the two words that the PLT has pushed. Its
// unwind data shows that by a return address above the CFA, from its second instruction on.
bool correct_for_lazy_binding(Row& row, const SegmentBytes& code) {
    constexpr uint32_t kResolverPrologue = 0xa9b327e8;
    constexpr int64_t kPushedBytes = 2 * kWord;
    Rule& rule = row.rule;
    const SavedRegister* pc = rule.find_saved(kPc);
    const bool is_first = row.end - row.start == kInstructionBytes &&
                          word_of(code.from(row.end)) == kResolverPrologue;
    if (rule.cfa_register != kSp || (pc ? pc->cfa_offset != kWord : !is_first)) {
        return false;
    }
    rule.cfa_offset += kPushedBytes;
    for (SavedRegister& saved : rule.saved) {
        saved.cfa_offset -= kPushedBytes;
    }
    rule = rule.cfa_offset == 0 ? leaf_frame() : rule;
    return true;
}

// Whether one of the `count` instructions before `at`, or that one, starts such code.
bool is_within(uint64_t at, uint64_t count, const SegmentBytes& code,
               bool (*starts)(std::string_view)) {
    for (uint64_t back = 0; back <= count; ++back) {
        if (starts(code.from(at - back * kInstructionBytes))) {
            return true;
        }
    }
    return false;
}

bool is_after_clone(uint64_t at, const SegmentBytes& code) {
    return ends_with_clone(code.from(at - kAfterCloneBytes));
}

// musl's clone goes on with: cbz x0, 1f; ret; 1: the new thread's code, up to its call of exit.
bool is_in_new_thread(uint64_t at, const SegmentBytes& code) {
    constexpr uint32_t kSkipReturn = 0xb4000040, kReturn = 0xd65f03c0;
    constexpr uint64_t kLongestInstructions = 6;
    for (uint64_t done = 0; done < kLongestInstructions; ++done) {
        const std::string_view clone = code.from(at - (done + 4) * kInstructionBytes);
        if (word_of(clone, 3) == kReturn || word_of(clone, 3) == kSystemCall) {
            return is_clone(clone) && word_of(clone, 2) == kSkipReturn;
        }
    }
    return false;
}

// Older releases of glibc give it no unwind data. A program's clears the frame pointer first, and
// the dynamic linker's passes the stack pointer on. It ends by a jump, or by calling `abort` too.
bool is_in_entry_code(uint64_t at, uint64_t entry, const SegmentBytes& code) {
    constexpr uint64_t kLongestBytes = 256;
    constexpr uint32_t kClearFp = 0xd280001d, kPassSp = 0x910003e0;
    const uint32_t first = word_of(code.from(entry), is_hint(word_of(code.from(entry))));
    if (at - entry >= kLongestBytes || (first != kClearFp && first != kPassSp)) {
        return false;
    }
    auto before = Instruction::Kind::kOther;
    for (; entry < at; entry += kInstructionBytes) {
        using enum Instruction::Kind;
        const Instruction::Kind kind = Instruction::decode(word_of(code.from(entry))).kind;
        if (kind == kJump || kind >= kReturn || (kind == kCall && before == kCall)) {
            return false;
        }
        before = kind;
    }
    return true;
}

// The PLT's first entry pushes x16 and the link register for the dynamic linker.
bool is_in_first_stub(uint64_t at, const SegmentBytes& code) {
    return is_within(at - kInstructionBytes, 3, code,
                     [](std::string_view bytes) { return word_of(bytes) == 0xa9bf7bf0; });
}

// swapcontext puts its return address away, and one of its own in the link register: adr x30.
bool replaces_link(std::string_view code) {
    return (word_of(code) & 0x9f00001f) == 0x1000001e;
}

// Whether the row holds for all of its code that is near. Before version 15, LLVM describes a frame
// only from the end of its prologue, and never takes that back.
bool holds_throughout(const Row& row, uint64_t from, uint64_t to, const SegmentBytes& code) {
    const bool is_by_link = returns_by_link(row.rule);
    const uint64_t last = std::min(to, row.end - kInstructionBytes);
    for (uint64_t at = from - std::min(from - row.start, kLongestEdgeBytes); at < last;
         at += kInstructionBytes) {
        const std::string_view here = code.from(at);
        if (is_clone(here) || (is_by_link && replaces_link(here)) ||
            (row.rule.cfa.empty() &&
             Instruction::decode(word_of(here)).writes(row.rule.cfa_register))) {
            return false;
        }
    }
    return true;
}

class FileRows final : public RowSource {
public:
    explicit FileRows(const ElfCode& file)
        : entry_point_(entry_point_of(file.elf)), stated_(file) {}

    std::optional<Row> row_at(ecap::ElfAddress address, const SegmentBytes& code) override {
        const uint64_t at = ecap::raw(address) / kInstructionBytes * kInstructionBytes;
        std::optional<Row> row = stated_.eh_frame().row_at(ecap::ElfAddress{at});
        if (!row && (is_in_entry_code(at, entry_point_, code) || is_in_new_thread(at, code))) {
            return for_one_instruction(Rule::end(Ending::kComplete), at);
        }
        if (!row && allows_analysis(address, code)) {
            row = stated_.other_row_at(ecap::ElfAddress{at});
        }
        // Where a kernel describes its trampoline at all, it leaves out the stack pointer.
        if (!row || row->rule.link == Rule::Link::kSignal) {
            return is_in_first_stub(at, code) ? for_one_instruction(leaf_frame(2 * kWord), at)
                                              : std::nullopt;
        }
        // Its unwind data says so only from its second instruction on.
        if (at == entry_point_ && row->end == at + kInstructionBytes && is_root(row->end)) {
            row->rule = Rule::end(Ending::kComplete);
        }
        if (row->rule.ending) {
            return row;
        }
        forget_link(row->rule);
        if (correct_for_jumps(*row, at, code) || correct_for_lazy_binding(*row, code)) {
            return row;
        }
        const uint64_t from = at - std::min(at - row->start, kReachBytes);
        const uint64_t to = std::min(row->end, at + kReachBytes);
        if (holds_throughout(*row, from, to, code)) {
            return Row{std::move(row->rule), from, to};
        }
        return in_doubtful_row(std::move(*row), at, code);
    }

    bool allows_analysis(ecap::ElfAddress address, const SegmentBytes& code) override {
        const uint64_t at = ecap::raw(address) / kInstructionBytes * kInstructionBytes;
        return !is_within(at + kInstructionBytes, 3, code, is_signal_return) &&
               !is_after_clone(at, code);
    }

private:
    bool is_root(uint64_t at) const {
        const std::optional<Row> row = stated_.eh_frame().row_at(ecap::ElfAddress{at});
        return row && row->rule.ending == Ending::kComplete;
    }

    static std::optional<Row> for_one_instruction(std::optional<Rule> rule, uint64_t at) {
        return rule ? std::optional(Row{std::move(*rule), at, at + kInstructionBytes})
                    : std::nullopt;
    }

    static Outlook outlook_at(uint64_t at, const SegmentBytes& code) {
        return look_ahead([&](uint64_t address) { return code.from(address); }, at,
                          kMostInstructions);
    }

    // Unwind data is always right at a call, as exceptions depend on that.
    static std::optional<Row> in_doubtful_row(Row row, uint64_t at, const SegmentBytes& code) {
        if (is_after_clone(at, code)) {
            return std::nullopt;
        }
        Rule& stated = row.rule;
        const uint64_t done = std::min(at - row.start, kReachBytes) / kInstructionBytes;
        if (returns_by_link(stated) && done != 0 &&
            is_within(at - kInstructionBytes, done - 1, code, replaces_link)) {
            return for_one_instruction(Rule::end(Ending::kStackSwitch), at);
        }
        if (Instruction::decode(word_of(code.from(at))).kind == Instruction::Kind::kCall) {
            return for_one_instruction(std::move(stated), at);
        }
        Outlook outlook = outlook_at(at, code);
        const bool is_borne_out = outlook.has_frame && !returns_by_link(stated);
        return for_one_instruction(
            outlook.rule.value_or(is_borne_out ? stated : Rule::end(Ending::kNoUnwindData)), at);
    }

    uint64_t entry_point_;
    UnwindData stated_;
};

}  // namespace

std::unique_ptr<RowSource> open_rows(const ElfCode& file) {
    return std::make_unique<FileRows>(file);
}

}  // namespace erecord::arm64
