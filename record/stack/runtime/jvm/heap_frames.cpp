#include "record/stack/runtime/jvm/heap_frames.h"

namespace erecord::jvm {

bool is_at_return_barrier(const Step& step) {
    const uint64_t pc = step.cursor.pc();
    if (step.vm.return_barrier == 0) {
        // Nothing else tells where a thread has its entry.
        const std::optional<uint32_t> entry = step.port.read_return_barrier(step.vm.memory, pc);
        if (!entry) {
            return false;
        }
        step.vm.return_barrier = pc;
        step.vm.virtual_threads.begin(*entry);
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
