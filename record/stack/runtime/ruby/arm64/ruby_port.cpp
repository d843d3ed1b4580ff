// All of YJIT's code runs in the one native frame that its entry stub makes. That links the frame
// pointer, and then pushes x19, x20 and x21, each in 16 bytes.

#include "record/stack/runtime/ruby/arm64/ruby_port.h"

#include <array>

#include "record/stack/arch/arm64/conventions.h"
#include "record/stack/arch/arm64/decoder.h"
#include "record/stack/runtime/ruby/yjit_edges.h"

namespace erecord {
namespace {

using namespace arm64;

enum : uint8_t { kControlFrame = 19, kContext, kValues };
constexpr int64_t kPushBytes = 16;
// Those, and every register that a call may change.
constexpr uint64_t kMostFrameBytes = 32 * kPushBytes;

const Rule& whole_frame() {
    static const Rule kRule = [] {
        Rule rule = linked_frame();
        for (int64_t offset = -kPushBytes;
             const uint8_t number : {kControlFrame, kContext, kValues}) {
            rule.saved.push_back({number, offset -= kPushBytes});
        }
        return rule;
    }();
    return kRule;
}

std::optional<YjitFrame> measure_yjit_frame(CodeView& code, const Cursor& frame,
                                            const AddressRange& interpreter) {
    static const std::array kUnlinked{leaf_frame(), leaf_frame(kPushBytes)};
    static const Rule kLinked = linked_frame();
    LookAhead ahead(frame);
    const AheadEvent edge = find_yjit_edge(code, frame, ahead);
    const bool is_linked =
        edge == AheadEvent::kReturn ? ahead.bp() != frame.bp() : edge != AheadEvent::kLink;
    const uint64_t pc = is_linked ? frame.linked_return_address() : frame.return_address();
    const uint64_t depth = frame.bp() - frame.sp();
    const bool is_set_up = depth >= 3 * kPushBytes;
    // Until the entry has linked it, the frame pointer is the caller's.
    const bool may_await_link =
        (edge == AheadEvent::kJump || edge == AheadEvent::kDeadEnd) && depth != 3 * kPushBytes;
    if (may_await_link || !interpreter.contains(pc) || !frame.arch.follows_call(code, pc) ||
        (is_linked && depth > kMostFrameBytes)) {
        return std::nullopt;
    }
    if (!is_linked) {
        return YjitFrame{&kUnlinked[edge == AheadEvent::kLink && ahead.sp() == frame.sp()]};
    }
    return YjitFrame{.rule = is_set_up ? &whole_frame() : &kLinked, .is_set_up = is_set_up};
}

// `adrp`, and then a load from its page or an address in it.
uint64_t first_variable(std::string_view code, uint64_t address) {
    LookAhead ahead(kArm64, address);
    for (; code.size() >= kInstructionBytes; code.remove_prefix(kInstructionBytes)) {
        const Instruction next = Instruction::decode(word_of(code));
        if (next.base != kNoRegister && ahead.is_constant(next.base)) {
            return ahead.get(next.base).value_or(0) + next.offset;
        }
        if (const AheadEvent event = ahead.step(code);
            event != AheadEvent::kNone && event != AheadEvent::kLink) {
            break;
        }
    }
    return 0;
}

}  // namespace

const RubyPort kArm64RubyPort{.arch = kArm64,
                              .kept = {kContext, kControlFrame},
                              .passed = {0, 1},
                              .measure_yjit_frame = measure_yjit_frame,
                              .first_variable = first_variable};

}  // namespace erecord
