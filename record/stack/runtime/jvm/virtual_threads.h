#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "record/stack/runtime/jvm/jvm_layout.h"
#include "record/stack/runtime/jvm/layout.h"
#include "record/stack/runtime/target_memory.h"
#include "record/stack/unwind/registers.h"

namespace erecord::jvm {

// Frames of a virtual thread that are in the heap.
struct Chunk {
    std::string bytes;
    // Of the bytes; of the innermost frame; and that of the arguments of the outermost.
    uint64_t address = 0;
    uint64_t sp = 0;
    uint64_t bottom = 0;

    StackBytes stack() const { return {address, std::as_bytes(std::span(bytes))}; }
};

// Has samples bring those frames along, once one has shown that the process needs it.
class VirtualThreads {
public:
    // The references must outlive it.
    VirtualThreads(const Layout& layout, TargetMemory& memory) : layout_(layout), memory_(memory) {}

    // `thread_entry` is the offset of the ContinuationEntry's address in a JavaThread.
    void begin(uint32_t thread_entry);
    // Empty until then, and where the JVM's classes are not as expected.
    const std::optional<jvm_layout>& for_kernel() const { return for_kernel_; }
    bool take_news() { return std::exchange(has_news_, false); }

    // Takes the event's chunks, for a walk that has come to the last frame on the stack, at `sp`.
    void enter_heap(uint64_t sp);
    // The next that holds frames. It lasts until the next event. Null after the last.
    const Chunk* next_chunk();
    // Null where a walk at `stack` is not in the heap.
    const Chunk* chunk_of(const StackBytes& stack) const {
        return next_ != 0 && stack.bytes.data() == chunks_[next_ - 1].stack().bytes.data()
                   ? &chunks_[next_ - 1]
                   : nullptr;
    }
    // The event has brought them all.
    bool is_whole() const { return is_whole_; }

private:
    const Layout& layout_;
    TargetMemory& memory_;
    std::optional<jvm_layout> for_kernel_;
    // In a StackChunk. Early versions have the size of the arguments instead.
    Field bottom_, arguments_;
    bool has_news_ = false;

    std::vector<Chunk> chunks_;
    size_t next_ = 0;
    bool is_whole_ = false;
};

}  // namespace erecord::jvm
