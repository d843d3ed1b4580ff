#include "record/stack/runtime/ruby/yjit_frames.h"

#include <algorithm>

#include "format/base/byte_reader.h"
#include "record/process/binary.h"
#include "record/stack/runtime/ruby/ruby_layout.h"
#include "record/stack/runtime/ruby/yjit_edges.h"

namespace erecord {
namespace {

// Empty where they are not known.
std::optional<bool> has_yjit_registers(const RubyPort& port, CodeView& code, const Cursor& frame,
                                       const RubyContext& context) {
    const auto are_held_in = [&](YjitRegisters numbers) {
        return frame.registers.get(numbers.context) == context.address &&
               context.stack.contains(frame.registers.get(numbers.control_frame).value_or(0));
    };
    if (!frame.registers.get(port.kept.context) || !frame.registers.get(port.kept.control_frame)) {
        return std::nullopt;
    }
    // The prologue still has them as its arguments, and the epilogue has given them back.
    if (are_held_in(port.kept) || (frame.pc_is_exact && are_held_in(port.passed))) {
        return true;
    }
    LookAhead ahead(frame);
    return find_yjit_edge(code, frame, ahead) == AheadEvent::kReturn;
}

}  // namespace

YjitFrames::YjitFrames(const RubyBuild& build, const InstanceContext& context)
    : port_(build.port),
      memory_(context.memory),
      interpreter_{build.text.start + context.load_bias, build.text.end + context.load_bias} {}

// BPF brings none under ZJIT. Its frames have gaps, and frame pointers that need no help.
std::optional<RubyContext> YjitFrames::sampled_context() const {
    const std::vector<TargetMemory::Piece> pieces = memory_.pieces();
    if (pieces.empty() || pieces[0].bytes.size() != CONTEXT_START_BYTES) {
        return std::nullopt;
    }
    ecap::ByteReader reader(pieces[0].bytes);
    const uint64_t stack = reader.u64();
    return RubyContext{pieces[0].address, {stack, stack + reader.u64() * sizeof(uint64_t)}};
}

RuleSpan YjitFrames::find_rule(const UserFrame& frame, CodeView& code, const Cursor& cursor) {
    const std::optional<RubyContext> context =
        port_ && frame.mapping->binary->is_anonymous() ? sampled_context() : std::nullopt;
    if (!context || !has_yjit_registers(*port_, code, cursor, *context)
                         .value_or(known_code_.contains(frame.address))) {
        return {};
    }
    const std::optional<YjitFrame> found = port_->measure_yjit_frame(code, cursor, interpreter_);
    if (!found) {
        return {};
    }
    if (found->is_set_up) {
        known_code_ = {std::min(known_code_.start, frame.address),
                       std::max(known_code_.end, frame.address + 1)};
        are_nameless_ = !found->is_made_for_perf;
    }
    // A caller's address lies inside its call, which has always pushed the same.
    return {found->rule, !cursor.pc_is_exact};
}

}  // namespace erecord
