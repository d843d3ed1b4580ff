#include "record/stack/arch/x86_64/inferred_rules.h"

#include <algorithm>
#include <string>
#include <string_view>

#include "record/model/ending.h"
#include "record/model/stack_copy.h"
#include "record/stack/arch/x86_64/conventions.h"
#include "record/stack/arch/x86_64/instructions.h"
#include "record/stack/arch/x86_64/thread_starts.h"
#include "record/stack/unwind/arch.h"
#include "record/stack/unwind/look_ahead.h"
#include "record/stack/unwind/registers.h"

namespace erecord::x86 {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kPrologues[] = {"\x55\x48\x89\xe5"sv, "\x55\x48\x8b\xec"sv,
                                           "\x55\x89\xe5"sv};
// At these, as at a prologue, the return address is on top of the stack.
constexpr std::string_view kFramelessInstructions[] = {
    kEndBranch,
    "\xc3"sv,              // ret
    "\xc2"sv,              // ret n
    "\xff\x25"sv,          // a PLT stub's jump
    "\xf2\xff\x25"sv,      // the same with bnd
    "\x48\x83\xec\x08"sv,  // the sub that opens _init and _fini
};
// HotSpot's smallest frame: sub $24,%rsp; mov %rbp,16(%rsp); mov %rsp,%rbp; add $16,%rbp.
constexpr std::string_view kShortPrologue =
    "\x48\x81\xec\x18\x00\x00\x00\x48\x89\x6c\x24\x10\x48\x8b\xec\x48\x83\xc5\x10"sv;
constexpr uint64_t kShortFrameBytes = 24;
constexpr size_t kShortPrologueHasSaved = 12;
constexpr size_t kReach = kCodeReachBytes;

struct StockRules {
    explicit StockRules(const Arch& arch)
        : frameless(sized_frame(arch, 0)),
          after_push(sized_frame(arch, arch.word_bytes, true)),
          before_short_save(sized_frame(arch, kShortFrameBytes)),
          after_short_save(sized_frame(arch, kShortFrameBytes, true)),
          frame_pointer(linked_frame(arch)) {}

    Rule frameless, after_push, before_short_save, after_short_save, frame_pointer;
    Rule root = Rule::end(Ending::kComplete);
    Rule unknown = Rule::end(Ending::kNoUnwindData);
};

// Whether a prologue is about to come, or an epilogue has just gone by, at the middle of `code`.
bool is_outside_frame(std::string_view code) {
    if (code.empty()) {
        return false;
    }
    const std::string_view ahead = code.substr(kReach, kReach);
    for (size_t at = 0; at < ahead.size() && ahead[at] != '\xc3'; ++at) {
        if (starts_with_any(ahead.substr(at), kPrologues) ||
            ahead.substr(at).starts_with(kShortPrologue)) {
            return true;
        }
    }
    const std::string_view behind = code.substr(0, kReach);
    const size_t pop = behind.rfind('\x5d');
    if (pop == behind.npos || pop < 7 || behind.find('\xc3', pop) != behind.npos) {
        return false;
    }
    const std::string_view before_pop = behind.substr(pop - 7, 7);
    return before_pop.ends_with("\x48\x8b\xe5") || before_pop.ends_with("\x48\x89\xec") ||
           before_pop.substr(3).starts_with("\x48\x83\xc4") ||
           before_pop.starts_with("\x48\x81\xc4");
}

class FrameSigns {
public:
    FrameSigns(CodeView& code, const Cursor& frame)
        : code_(code),
          stack_(frame.stack),
          frame_(frame),
          rules_(stock_rules(frame.arch)),
          pc_(frame.pc()),
          sp_(frame.sp()),
          bp_(frame.bp()) {}

    // JIT compilers that can be profiled keep a frame pointer wherever they call.
    RuleSpan in_jit_code() {
        return frame_.pc_is_exact ? RuleSpan{&in_jit_leaf()} : for_any_sample(rules_.frame_pointer);
    }

    RuleSpan in_file(const Mapping& mapping) {
        // These signs are weaker than the analysis. But a JIT's helpers defy that.
        UnwindTable* table = code_.table(mapping);
        if (table && !code_.has_jit() &&
            table->analyses(mapping.to_file_offset(pc_ - !frame_.pc_is_exact))) {
            return {&rules_.unknown, !frame_.pc_is_exact};
        }
        const Rule* at_edge = frame_.pc_is_exact ? at_entry_or_exit() : nullptr;
        if (at_edge) {
            return {at_edge};
        }
        const std::optional<uint64_t> prologue = find_prologue(code_, pc_ - !frame_.pc_is_exact);
        if (prologue && owns_frame_pointer(*prologue)) {
            return {&rules_.frame_pointer};
        }
        if (frame_.pc_is_exact) {
            return {is_frameless_jit_helper(prologue) ? &rules_.frameless : &rules_.unknown};
        }
        return prologue ? RuleSpan{&rules_.unknown} : for_any_sample(rules_.unknown);
    }

private:
    static const StockRules& stock_rules(const Arch& arch) {
        static const StockRules kWide(kX86_64);
        static const StockRules kNarrow(kI386);
        return &arch == &kX86_64 ? kWide : kNarrow;
    }

    // For this one byte, which lies inside a call instruction and so is never a leaf's address.
    static RuleSpan for_any_sample(const Rule& rule) { return {&rule, true}; }

    // JIT code cannot be read once its process is gone, and then any address in it may be one.
    std::optional<Call> call_at(uint64_t slot) {
        const uint64_t word = stack_.read(slot).value_or(0);
        const Mapping* mapping = code_.find(word);
        if (mapping && mapping->binary->is_anonymous() && code_.bytes_at(word - 1).empty()) {
            return Call{};
        }
        return mapping ? call_before(code_, word) : std::nullopt;
    }

    // The bytes on either side of pc, with traps for those before the start of its mapping.
    std::string code_around() {
        const uint64_t before = std::min<uint64_t>(pc_ - code_.find(pc_)->start, kReach);
        const std::string_view bytes = code_.bytes_at(pc_ - before).substr(0, before + kReach);
        if (bytes.size() <= before) {
            return {};
        }
        std::string around = std::string(kReach - before, '\xcc').append(bytes);
        around.resize(2 * kReach, '\xcc');
        return around;
    }

    const Rule* at_entry_or_exit() {
        const bool is_after_clone =
            place_after_clone(code_.bytes_at(pc_ - kCloneReachBytes)) == ClonePlace::kInTest;
        if (is_after_clone && frame_.registers.get(0) == 0) {
            return &rules_.root;
        }
        const std::string_view here = code_.bytes_at(pc_);
        if ((is_after_clone || starts_with_any(here, kFramelessInstructions) ||
             starts_with_any(here, kPrologues)) &&
            call_at(sp_)) {
            return &rules_.frameless;
        }
        return stack_.read(sp_) == bp_ && starts_with_any(code_.bytes_at(pc_ - 1), kPrologues)
                   ? &rules_.after_push
                   : nullptr;
    }

    // Outside its frame, a function has its caller's frame pointer, which would skip that caller.
    const Rule& in_jit_leaf() {
        const std::string around = code_around();
        if (around.empty()) {
            return without_instructions();
        }
        const size_t short_start = around.rfind(kShortPrologue, kReach - 1);
        if (short_start != around.npos && kReach - short_start < kShortPrologue.size()) {
            return kReach - short_start < kShortPrologueHasSaved ? rules_.before_short_save
                                                                 : rules_.after_short_save;
        }
        if (const Rule* at_edge = at_entry_or_exit()) {
            return *at_edge;
        }
        const std::optional<Call> top_call = call_at(sp_);
        if (!top_call) {
            return rules_.frame_pointer;
        }
        // What is on top of the stack may be left over from an earlier call.
        const std::optional<Call> frame_call = call_at(bp_ + stack_.word_bytes);
        const uint64_t from_top = pc_ - top_call->target;
        const uint64_t from_frame = frame_call ? pc_ - frame_call->target : pc_;
        constexpr uint64_t kLongestMethod = 64 << 10;
        if (is_outside_frame(around) || (from_top < kReach * 2 && from_top < from_frame)) {
            return rules_.frameless;
        }
        const bool is_own_frame = from_frame < kLongestMethod && from_frame <= from_top;
        if (is_own_frame || around[kReach] == '\x5d') {
            return rules_.frame_pointer;
        }
        // No prologue lies between the start of its mapping and here.
        const bool is_bare = pc_ - code_.find(pc_)->start <= kReach &&
                             around.substr(0, kReach).find('\x55') == around.npos;
        return is_bare ? rules_.frameless : rules_.unknown;
    }

    // With only the stack to go by, the frame pointer is believed if nothing speaks against it.
    const Rule& without_instructions() {
        const bool may_be_outside =
            call_at(sp_) || stack_.read(sp_) == bp_ ||
            (sp_ + kShortFrameBytes != bp_ + stack_.word_bytes && call_at(sp_ + kShortFrameBytes) &&
             (bp_ > sp_ + kShortFrameBytes || !call_at(bp_ + stack_.word_bytes)));
        return may_be_outside ? rules_.unknown : rules_.frame_pointer;
    }

    // The frame must be shown to belong to the function that holds pc.
    bool owns_frame_pointer(uint64_t prologue) {
        const std::optional<uint64_t> return_address = stack_.read(bp_ + stack_.word_bytes);
        const Mapping* caller = code_.find(return_address.value_or(0));
        if (bp_ < sp_ || !caller ||
            !(caller->binary->is_anonymous() || call_before(code_, return_address))) {
            return false;
        }
        // A return address below the frame may mean that pc is in a frameless callee after all.
        for (uint64_t slot = sp_; slot < bp_; slot += stack_.word_bytes) {
            const bool is_top = frame_.pc_is_exact && slot == sp_;
            const Mapping* mapping = code_.find(stack_.read(slot).value_or(0));
            if (mapping && mapping->binary->is_anonymous()) {
                if (is_top) {
                    return false;
                }
            } else if (const std::optional<Call> closer = mapping ? call_at(slot) : std::nullopt) {
                if (closer->target ? closer->target > prologue && closer->target <= pc_ : is_top) {
                    return false;
                }
            }
        }
        return true;
    }

    // The helpers that a JIT ships in its file either set up a frame or push nothing.
    bool is_frameless_jit_helper(std::optional<uint64_t> prologue) {
        const Mapping* caller = code_.find(stack_.read(sp_).value_or(0));
        if (!code_.has_jit() || !caller) {
            return false;
        }
        if (call_at(sp_) && returns_from_top()) {
            return true;
        }
        if (prologue && !is_outside_frame(code_around())) {
            return false;
        }
        return caller->binary->is_anonymous() ||
               (!code_.rule_at(*stack_.read(sp_) - 1) && call_at(sp_));
    }

    bool returns_from_top() {
        constexpr int kMostInstructions = 64;
        LookAhead ahead(frame_);
        for (int count = 0; count < kMostInstructions && &frame_.arch == &kX86_64; ++count) {
            const LookAhead::Event event = ahead.step(code_.bytes_at(ahead.pc()));
            if (event != LookAhead::Event::kNone && event != LookAhead::Event::kJump) {
                return event == LookAhead::Event::kReturn && ahead.get(kRsp) == sp_ &&
                       ahead.get(kRbp) == bp_;
            }
        }
        return false;
    }

    CodeView& code_;
    const StackBytes& stack_;
    const Cursor& frame_;
    const StockRules& rules_;
    uint64_t pc_, sp_, bp_;
};

}  // namespace

RuleSpan infer_rule(CodeView& code, const Mapping& mapping, const Cursor& frame) {
    FrameSigns signs(code, frame);
    return mapping.binary->is_anonymous() ? signs.in_jit_code() : signs.in_file(mapping);
}

}  // namespace erecord::x86
