#include "record/stack/runtime/jvm/callers.h"

#include <algorithm>

#include "record/process/binary.h"
#include "record/stack/runtime/jvm/heap_frames.h"

namespace erecord::jvm {

const CallSite* Step::known_site(uint64_t pc) const {
    const auto site = sites.find(pc);
    return site != sites.end() && vm.code.was_there(*site->second.blob) ? &site->second : nullptr;
}

std::optional<Caller> Step::by_size(uint64_t sp, uint64_t frame_bytes) const {
    return by_link(sp + frame_bytes - 2 * kWord);
}

std::optional<Caller> Step::by_link(uint64_t bp) const {
    const std::optional<uint64_t> word = cursor.stack.read(bp + kWord);
    if (!word) {
        return std::nullopt;
    }
    Caller caller{*word & cursor.arch.address_mask, bp + 2 * kWord, cursor.stack.read(bp)};
    // In the heap, it counts words from its own place.
    if (caller.bp && chunk() && vm.is_in_interpreter(caller.pc)) {
        caller.bp = bp + *caller.bp * kWord;
    }
    return caller;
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

// A return address on the stack vouches for the stack pointer, and one in a register does not.
bool Step::has_own_caller(const Caller& caller) const {
    Blob* blob = vm.code.contains(caller.pc) && !goes_by_link(caller.pc)
                     ? vm.code.find(caller.pc - 1).blob
                     : nullptr;
    if (!blob || !vm.scopes.has_point(*blob, caller.pc).value_or(false)) {
        return true;
    }
    const std::optional<Caller> next = by_size(caller.sp, blob->frame_bytes);
    return !next || may_call_method(next->pc);
}

OwnFrame Step::finish(OwnFrame frame, const std::optional<Caller>& caller) const {
    if (caller && chunk() && caller->sp + 2 * kWord >= chunk()->bottom) {
        return go_to_next_chunk(*this, frame);
    }
    // The interpreter goes by its frame pointer, and its calls may align the stack.
    if (caller && (caller->sp >= cursor.sp() || goes_by_link(caller->pc)) &&
        (!cursor.pc_is_exact || !cursor.arch.has_link_register() || has_own_caller(*caller))) {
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
    const size_t longest = step_.cursor.arch.longest_instruction;
    std::string_view code = step_.code.sampled_at(pc);
    code = code.size() >= longest ? code : reader_.from(pc);
    std::string across_blocks;
    if (code.size() < longest) {
        code = across_blocks = reader_.bytes(pc, longest).value_or("");
    }
    if (++steps_ > kMostSteps || !bounds_.contains(pc)) {
        return Event::kDeadEnd;
    }
    const Event event = ahead_.step(code);
    const bool jumps_out = event == Event::kJump && !bounds_.contains(ahead_.pc());
    // A check that has failed may jump away from within the frame.
    has_turned_back_ =
        (event == Event::kDeadEnd || (jumps_out && !ahead_.has_moved_stack_since_branch())) &&
        ahead_.take_last_branch();
    return has_turned_back_ ? Event::kNone : jumps_out ? Event::kReturn : event;
}

std::optional<Caller> WayOut::by_size(std::optional<uint64_t> sp, uint64_t frame_bytes) const {
    const uint64_t end = sp.value_or(0) + frame_bytes;
    const std::optional<uint64_t> pc = ahead_.word_at(end - kWord);
    return pc ? std::optional(Caller{*pc & step_.cursor.arch.address_mask, end,
                                     ahead_.word_at(end - 2 * kWord)})
              : std::nullopt;
}

std::optional<Caller> WayOut::by_return() const {
    std::optional<Caller> caller = by_address(ahead_.return_address());
    if (caller) {
        caller->sp = ahead_.sp_after_return().value_or(0);
    }
    return caller;
}

std::optional<Caller> WayOut::by_address(std::optional<uint64_t> pc) const {
    return pc && sp() ? std::optional(Caller{*pc, *sp(), ahead_.bp()}) : std::nullopt;
}

}  // namespace erecord::jvm
