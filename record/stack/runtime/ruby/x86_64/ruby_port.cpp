// All of YJIT's code runs in the one native frame that its entry stub makes. That pushes r13, r12
// and rbx, and with --yjit-perf first the frame pointer, twice. Around some calls more registers
// are pushed. No word of the frame is left unwritten, so none is a return address of an earlier
// call.

#include "record/stack/runtime/ruby/x86_64/ruby_port.h"

#include <array>

#include "record/stack/arch/x86_64/conventions.h"
#include "record/stack/arch/x86_64/decoder.h"
#include "record/stack/runtime/ruby/yjit_edges.h"

namespace erecord {
namespace {

using namespace x86;

constexpr uint64_t kWord = 8;
constexpr uint64_t kStackAlignment = 16;
// DWARF's numbers.
enum : uint8_t { kRbx = 3, kSecondArgument, kFirstArgument, kContext = 12, kControlFrame };
constexpr std::array<uint8_t, 3> kPushed{kControlFrame, kContext, kRbx};
constexpr size_t kLinkWords = 2;
// Those, every register that a call may change, and the flags.
constexpr size_t kMostFrameWords = 24;

size_t usual_words(bool has_frame_pointer) {
    return kPushed.size() + (has_frame_pointer ? kLinkWords : 0);
}

Rule make_rule(size_t words, bool has_frame_pointer) {
    Rule rule = sized_frame(kX86_64, words * kWord, has_frame_pointer);
    size_t word = has_frame_pointer ? kLinkWords : 0;
    for (const uint8_t number : kPushed) {
        if (++word <= words) {
            rule.saved.push_back({number, -static_cast<int64_t>((word + 1) * kWord)});
        }
    }
    return rule;
}

// For a frame with so many words below its return address.
const Rule& rule_for(size_t words, bool has_frame_pointer) {
    static const auto kRules = [] {
        std::array<std::array<Rule, 2>, kMostFrameWords> rules;
        for (size_t size = 0; size < rules.size(); ++size) {
            rules[size] = {make_rule(size, false), make_rule(size, true)};
        }
        return rules;
    }();
    return kRules[words][has_frame_pointer];
}

// Where the return address lies, if the frame is in an epilogue.
std::optional<uint64_t> find_return_ahead(CodeView& code, const Cursor& frame) {
    LookAhead ahead(frame);
    return find_yjit_edge(code, frame, ahead) == AheadEvent::kReturn ? ahead.sp() : std::nullopt;
}

// The interpreter enters compiled code through a register, or a field that one points at.
bool follows_computed_call(CodeView& code, uint64_t return_address) {
    constexpr uint64_t kLongestCall = 7;
    constexpr uint8_t kGroupFive = 0xff;
    constexpr uint8_t kCall = 2;
    const std::string_view before = code.bytes_at(return_address - kLongestCall);
    for (size_t length = 2; length <= kLongestCall && before.size() >= kLongestCall; ++length) {
        const auto call = decode(before.substr(kLongestCall - length, length));
        if (call && call->length == length && call->map == Instruction::Map::kPlain &&
            call->opcode == kGroupFive && call->reg == kCall &&
            (!call->is_memory || call->is_based)) {
            return true;
        }
    }
    return false;
}

std::optional<YjitFrame> measure_yjit_frame(CodeView& code, const Cursor& frame,
                                            const AddressRange& interpreter) {
    const std::optional<uint64_t> returned_from = find_return_ahead(code, frame);
    for (size_t words = frame.pc_is_exact ? 0 : kPushed.size(); words < kMostFrameWords; ++words) {
        const uint64_t slot = frame.sp() + words * kWord;
        const uint64_t word = frame.stack.read(slot).value_or(0);
        if (slot == returned_from.value_or(slot) && (slot + kWord) % kStackAlignment == 0 &&
            interpreter.contains(word) && follows_computed_call(code, word)) {
            const bool has_frame_pointer = words != 0 && frame.bp() == slot - kWord;
            return YjitFrame{&rule_for(words, has_frame_pointer), has_frame_pointer,
                             !returned_from && words >= usual_words(has_frame_pointer)};
        }
    }
    return std::nullopt;
}

uint64_t first_variable(std::string_view code, uint64_t address) {
    constexpr uint8_t kRelativeToPc = 5;
    while (const std::optional<Instruction> instruction = decode(code)) {
        address += instruction->length;
        code.remove_prefix(instruction->length);
        if (instruction->is_memory && !instruction->is_based && instruction->rm == kRelativeToPc) {
            return address + instruction->displacement;
        }
    }
    return 0;
}

}  // namespace

const RubyPort kX86_64RubyPort{.arch = kX86_64,
                               .kept = {kContext, kControlFrame},
                               .passed = {kFirstArgument, kSecondArgument},
                               .measure_yjit_frame = measure_yjit_frame,
                               .first_variable = first_variable};

}  // namespace erecord
