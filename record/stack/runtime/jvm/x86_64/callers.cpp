#include "record/stack/runtime/jvm/x86_64/callers.h"

#include <algorithm>

#include "format/base/byte_reader.h"
#include "record/process/binary.h"
#include "record/stack/arch/x86_64/conventions.h"
#include "record/stack/runtime/jvm/x86_64/heap_frames.h"

namespace erecord::jvm {

const CallSite* Step::known_site(uint64_t pc) const {
    const auto site = sites.find(pc);
    return site != sites.end() && vm.code.was_there(*site->second.blob) ? &site->second : nullptr;
}

std::optional<Caller> Step::by_size(uint64_t sp, uint64_t frame_bytes) const {
    return by_link(sp + frame_bytes - 2 * kWord);
}

std::optional<Caller> Step::by_link(uint64_t bp) const {
    const std::optional<uint64_t> pc = cursor.stack.read(bp + kWord);
    std::optional<uint64_t> link = cursor.stack.read(bp);
    // In the heap, it counts words from its own place.
    if (pc && link && chunk() && vm.is_in_interpreter(*pc)) {
        link = bp + *link * kWord;
    }
    return pc ? std::optional(Caller{*pc, bp + 2 * kWord, link}) : std::nullopt;
}

bool Step::may_call_method(uint64_t pc) const {
    if (const Codelet* codelet = vm.codelet_at(pc)) {
        return codelet->kind == Codelet::Kind::kAroundCall;
    }
    if (const CallSite* site = known_site(pc)) {
        return site->may_call_method;
    }
    if (pc == vm.call_stub_return() || !vm.code.contains(pc)) {
        return pc != 0 && pc == vm.call_stub_return();
    }
    // Where it is in doubt, the walk ends there.
    Blob* blob = vm.code.find(pc - 1).blob;
    if (!blob || blob->is_deopt_handler(pc) || blob->thaws_frames()) {
        return true;
    }
    return blob->has_points() ? vm.scopes.has_point(*blob, pc).value_or(true)
                              : call_target(pc).has_value();
}

bool Step::may_call_stub(uint64_t pc) const {
    if (!vm.code.contains(pc)) {
        const Mapping* mapping = code.find(pc);
        return mapping && !mapping->binary->is_anonymous() && cursor.arch.follows_call(code, pc);
    }
    return vm.is_in_interpreter(pc) || known_site(pc) || may_call_method(pc) || call_target(pc);
}

// HotSpot calls directly, through a register that it has just loaded, or through a variable.
std::optional<uint64_t> Step::call_target(uint64_t pc) const {
    constexpr size_t kLongestCall = 13;
    const std::string before = read_bytes(vm.memory, pc - kLongestCall, kLongestCall);
    const auto from = [&](size_t bytes) { return ecap::ByteReader(before, kLongestCall - bytes); };
    if (before.starts_with("\x49\xba") && before.ends_with("\x41\xff\xd2")) {
        return from(11).u64();
    }
    if (from(5).u8() == 0xe8) {
        return pc + from(4).read<int32_t>();
    }
    for (const size_t bytes : {2, 3, 6}) {
        const auto call = x86::decode(ecap::slice(before, kLongestCall - bytes));
        if (call && call->length == bytes && call->map == x86::Instruction::Map::kPlain &&
            call->opcode == 0xff && call->reg % 8 == 2) {
            return 0;
        }
    }
    return std::nullopt;
}

OwnFrame Step::finish(OwnFrame frame, const std::optional<Caller>& caller) const {
    if (caller && chunk() && caller->sp + 2 * kWord >= chunk()->bottom) {
        return go_to_next_chunk(*this, frame);
    }
    // The interpreter goes by its frame pointer, and its calls may align the stack.
    if (caller && (caller->sp >= cursor.sp() || goes_by_link(caller->pc))) {
        cursor.return_to(caller->pc, std::max(caller->sp, cursor.sp()), caller->bp);
        cursor.pc_is_exact = caller->is_exact;
    } else {
        frame.ending = dead_end();
    }
    return frame;
}

OwnFrame Step::stub(std::string_view name) const {
    return {OwnFrame::Kind::kStub, vm.names.intern({std::string(name)})};
}

Ending Step::dead_end() const {
    // Few frames are larger, and only a large copy can have been cut.
    constexpr uint64_t kLargeFrameBytes = 4096;
    const bool is_at_end_of_copy = !cursor.stack.read(cursor.sp() + kLargeFrameBytes) &&
                                   cursor.stack.bytes.size() > 8 * kLargeFrameBytes;
    return chunk() || is_at_end_of_copy ? Ending::kStackNotCopied : Ending::kBadFrame;
}

WayOut::Event WayOut::next() {
    constexpr unsigned kMostSteps = 4000;
    const uint64_t pc = ahead_.pc();
    std::string_view code = step_.code.sampled_at(pc);
    code = code.size() >= x86::kLongestInstruction ? code : reader_.from(pc);
    std::string across_blocks;
    if (code.size() < x86::kLongestInstruction) {
        code = across_blocks = reader_.bytes(pc, x86::kLongestInstruction).value_or("");
    }
    if (++steps_ > kMostSteps || !bounds_.contains(pc)) {
        return Event::kDeadEnd;
    }
    const Event event = ahead_.step(code);
    const bool jumps_out = event == Event::kJump && !bounds_.contains(ahead_.pc());
    // A check that has failed may jump away from within the frame.
    if ((event == Event::kDeadEnd || (jumps_out && !ahead_.has_moved_stack_since_branch())) &&
        ahead_.take_last_branch()) {
        return Event::kNone;
    }
    return jumps_out ? Event::kReturn : event;
}

std::optional<uint64_t> WayOut::sp() const {
    return ahead_.get(x86::kRsp);
}

std::optional<Caller> WayOut::by_size(std::optional<uint64_t> sp, uint64_t frame_bytes) const {
    const uint64_t end = sp.value_or(0) + frame_bytes;
    const std::optional<uint64_t> pc = ahead_.word_at(end - kWord);
    return pc ? std::optional(Caller{*pc, end, ahead_.word_at(end - 2 * kWord)}) : std::nullopt;
}

std::optional<Caller> WayOut::by_top(int64_t words_down) const {
    std::optional<Caller> caller =
        sp() ? by_address(ahead_.word_at(*sp() + words_down * kWord)) : std::nullopt;
    if (caller) {
        caller->sp += (words_down + 1) * kWord;
    }
    return caller;
}

std::optional<Caller> WayOut::by_address(std::optional<uint64_t> pc) const {
    return pc && sp() ? std::optional(Caller{*pc, *sp(), ahead_.get(x86::kRbp)}) : std::nullopt;
}

}  // namespace erecord::jvm
