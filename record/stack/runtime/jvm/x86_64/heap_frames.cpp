#include "record/stack/runtime/jvm/x86_64/heap_frames.h"

#include "record/stack/arch/x86_64/decoder.h"

namespace erecord::jvm {

// It opens with `mov rsp, [r15 + offset]`, which is all that tells where a thread has its entry.
bool is_at_return_barrier(const Step& step) {
    constexpr unsigned kEncodedSp = 4;
    constexpr unsigned kThreadRegister = 15;
    const uint64_t pc = step.cursor.pc();
    if (step.vm.return_barrier == 0) {
        const auto first = x86::decode(read_bytes(step.vm.memory, pc, x86::kLongestInstruction));
        if (!first || first->opcode != 0x8b || first->reg != kEncodedSp || !first->is_based ||
            first->rm != kThreadRegister) {
            return false;
        }
        step.vm.return_barrier = pc;
        step.vm.virtual_threads.begin(first->displacement);
    }
    return pc == step.vm.return_barrier;
}

OwnFrame go_to_next_chunk(const Step& step, OwnFrame frame) {
    VirtualThreads& threads = step.vm.virtual_threads;
    const Chunk* chunk = threads.next_chunk();
    if (!chunk) {
        frame.ending = threads.is_whole() ? Ending::kComplete : Ending::kStackNotCopied;
        return frame;
    }
    step.cursor.stack = chunk->stack();
    const std::optional<Caller> caller = step.by_link(chunk->address);
    if (caller && step.vm.yield_ns == step.vm.memory.event_ns() && caller->pc == step.vm.yield_pc) {
        frame.ending = Ending::kStackSwitch;
    } else if (caller && step.may_call_method(caller->pc)) {
        step.cursor.return_to(caller->pc, caller->sp, caller->bp);
    } else {
        frame.ending = Ending::kStackNotCopied;
    }
    return frame;
}

}  // namespace erecord::jvm
