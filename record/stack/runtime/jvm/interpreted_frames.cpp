#include "record/stack/runtime/jvm/interpreted_frames.h"

namespace erecord::jvm {
namespace {

using Event = WayOut::Event;

constexpr std::string_view kInterpreter = "Interpreter";

class InterpreterFrame {
public:
    InterpreterFrame(const Step& step, const Codelet& codelet)
        : step_(step), cursor_(step.cursor), codelet_(codelet), slots_(step.conventions.slots) {}

    OwnFrame leave() {
        const uint64_t depth = cursor_.bp() - cursor_.sp();
        const bool has_all_slots =
            cursor_.bp() > cursor_.sp() && depth >= static_cast<uint64_t>(slots_.last * kWord);
        if (codelet_.kind == Codelet::Kind::kEntry && cursor_.pc_is_exact) {
            if (const std::optional<OwnFrame> frame = leave_before_link()) {
                return *frame;
            }
            // Where calls push, so does an entry. Elsewhere it makes room for all slots at once.
            if (cursor_.arch.has_link_register() ? has_yet_to_store_sender()
                                                 : !has_all_slots && cursor_.bp() >= cursor_.sp()) {
                return leave_half_built();
            }
        }
        // Once a frame is gone, the frame pointer may be that of any that is further out.
        if (has_all_slots &&
            (codelet_.kind == Codelet::Kind::kAroundCall || slot(slots_.last_sp) == 0)) {
            if (const std::optional<OwnFrame> frame = leave_whole()) {
                return *frame;
            }
        }
        return step_.finish(step_.stub(kInterpreter), find_caller_of_removed_frame());
    }

private:
    std::optional<uint64_t> slot(int64_t words) const {
        return cursor_.stack.read(cursor_.bp() - words * kWord);
    }

    // In the heap, slots count words from the frame pointer, and the locals end the last frame.
    std::optional<uint64_t> find_sender_sp() const {
        const std::optional<uint64_t> sender = slot(slots_.sender_sp);
        const Chunk* chunk = step_.chunk();
        if (!chunk || !sender) {
            return sender;
        }
        const uint64_t end = cursor_.bp() + (slot(slots_.locals).value_or(0) + 1) * kWord;
        return end >= chunk->bottom ? end : cursor_.bp() + *sender * kWord;
    }

    std::optional<Caller> linked_caller(std::optional<uint64_t> sender_sp) const {
        std::optional<Caller> caller = sender_sp ? step_.by_link(cursor_.bp()) : std::nullopt;
        if (caller) {
            caller->sp = *sender_sp;
        }
        return caller;
    }

    std::optional<Caller> if_sound(const std::optional<Caller>& caller) const {
        return caller && step_.may_call_method(caller->pc) ? caller : std::nullopt;
    }

    OwnFrame frame_of(const Method& method, uint32_t index) const {
        return method.is_hidden ? OwnFrame{OwnFrame::Kind::kHidden}
                                : OwnFrame{.name = step_.vm.methods.name(method, index, nullptr)};
    }

    OwnFrame frame_being_entered() const {
        const Method* method =
            step_.vm.methods
                .find_again(cursor_.registers.get(step_.conventions.method_register).value_or(0))
                .method;
        return method ? frame_of(*method, 0) : step_.stub(kInterpreter);
    }

    // An entry moves the stack to make room for the local variables, and then sets the frame
    // pointer. Or it passes the call on.
    std::optional<OwnFrame> leave_before_link() const {
        constexpr int kMostInstructions = 64;
        WayOut way(step_, codelet_.code);
        const LookAhead& ahead = way.state();
        for (int count = 0; count < kMostInstructions; ++count) {
            const Event event = way.next();
            const bool has_done_its_work =
                cursor_.arch.has_link_register() && codelet_.code.contains(ahead.pc() - 1);
            if (event == Event::kLink || (event == Event::kReturn && !has_done_its_work)) {
                const bool has_pushed = event == Event::kLink && !cursor_.arch.has_link_register();
                const std::optional<uint64_t> pc =
                    has_pushed ? ahead.linked_return_address() : ahead.return_address();
                const Caller caller{pc.value_or(0),
                                    ahead.get(step_.conventions.sender_register).value_or(0),
                                    cursor_.bp()};
                return if_sound(caller) ? std::optional(step_.finish(frame_being_entered(), caller))
                                        : std::nullopt;
            }
            if (event != Event::kNone && event != Event::kJump) {
                break;
            }
        }
        return std::nullopt;
    }

    bool has_yet_to_store_sender() const {
        constexpr int kMostInstructions = 16;
        WayOut way(step_, codelet_.code);
        for (int count = 0; count < kMostInstructions && way.next() == Event::kNone; ++count) {
        }
        return way.state().has_stored(cursor_.bp() - slots_.sender_sp * kWord);
    }

    OwnFrame leave_half_built() const {
        const bool has_sender = !cursor_.arch.has_link_register() && cursor_.bp() != cursor_.sp();
        const std::optional<Caller> caller = if_sound(
            linked_caller(has_sender ? slot(slots_.sender_sp)
                                     : cursor_.registers.get(step_.conventions.sender_register)));
        return caller ? step_.finish(frame_being_entered(), caller)
                      : step_.finish(step_.stub(kInterpreter), find_caller_of_removed_frame());
    }

    // The frame holds it only since its last call. Java 8 makes it an index during a collection.
    std::optional<uint32_t> find_index(const Method& method) const {
        if (slot(slots_.pool_cache) != method.pool_cache) {
            return std::nullopt;
        }
        const uint64_t saved = slot(slots_.bytecode).value_or(0);
        const uint64_t running =
            cursor_.registers.get(step_.conventions.bytecode_register).value_or(0);
        if (saved - method.code_address >= method.code_bytes) {
            return method.is_native || saved < method.code_bytes ? std::optional<uint32_t>(saved)
                                                                 : std::nullopt;
        }
        return (running - method.code_address < method.code_bytes ? running : saved) -
               method.code_address;
    }

    std::optional<OwnFrame> leave_whole() const {
        const std::optional<uint64_t> address = slot(slots_.method);
        const std::optional<Caller> caller = linked_caller(find_sender_sp());
        if (!address || !caller) {
            return codelet_.kind == Codelet::Kind::kAroundCall
                       ? std::optional(OwnFrame{.kind = OwnFrame::Kind::kHidden,
                                                .ending = Ending::kStackNotCopied})
                       : std::nullopt;
        }
        Methods::Found found = step_.vm.methods.find(*address);
        if (found.method && !find_index(*found.method)) {
            found = step_.vm.methods.find_again(*address);
        }
        if (const auto index = found.method ? find_index(*found.method) : std::nullopt) {
            return step_.finish(frame_of(*found.method, *index), caller);
        }
        if (codelet_.kind != Codelet::Kind::kAroundCall &&
            (found.method || !is_frame_like(*caller))) {
            return std::nullopt;
        }
        if (found.method || found.doubt == Doubt::kReplaced) {
            step_.vm.memory.note_lateness();
        }
        return step_.finish({}, caller);
    }

    bool is_frame_like(const Caller& caller) const {
        const uint64_t above = step_.goes_by_link(caller.pc) ? caller.bp.value_or(0) : caller.sp;
        return above > cursor_.bp() && cursor_.stack.read(caller.sp) &&
               step_.may_call_method(caller.pc);
    }

    // It returns, throws, or goes on in compiled code. Or it never had a frame.
    std::optional<Caller> find_caller_of_removed_frame() const {
        for (WayOut way(step_, codelet_.code);;) {
            const Event event = way.next();
            if (event == Event::kReturn) {
                return if_sound(way.by_return());
            }
            if (event == Event::kComputedJump) {
                return if_sound(
                    way.by_address(codelet_.kind == Codelet::Kind::kUnwinding
                                       ? way.state().get(step_.conventions.thrower_register)
                                       : way.state().target()));
            }
            if (event == Event::kDeadEnd) {
                return std::nullopt;
            }
        }
    }

    const Step& step_;
    const Cursor& cursor_;
    const Codelet& codelet_;
    const Slots& slots_;
};

}  // namespace

OwnFrame leave_interpreter(const Step& step, const Codelet& codelet) {
    return InterpreterFrame(step, codelet).leave();
}

}  // namespace erecord::jvm
