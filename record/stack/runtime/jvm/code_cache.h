#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "record/stack/runtime/elf_functions.h"
#include "record/stack/runtime/jvm/code_heaps.h"
#include "record/stack/runtime/jvm/freeing.h"
#include "record/stack/runtime/jvm/layout.h"
#include "record/stack/runtime/jvm/methods.h"
#include "record/stack/runtime/name_cache.h"
#include "record/stack/runtime/target_memory.h"

namespace erecord::jvm {

// A place in compiled code whose methods and bytecodes the JVM has noted.
struct DebugPoint {
    uint32_t pc_offset = 0;
    uint32_t scope = 0;
    // Once it has been looked up. Null where all of its methods are hidden.
    std::optional<const NamedFrame*> name;
};

// A piece of the code cache: a compiled method, or stubs.
struct Blob {
    // It lay at its address from the first time to the second, and was on a stack at the third.
    uint64_t first_seen_ns = 0;
    uint64_t last_seen_ns = 0;
    uint64_t last_used_ns = 0;
    bool is_gone = false;
    // 0 where it has no fixed size. The return address is its last word.
    uint32_t frame_bytes = 0;

    uint64_t block = 0;
    uint64_t print = 0;
    AddressRange code;
    // HotSpot's own.
    std::string name;

    // The rest is only for a compiled method.
    uint64_t method = 0;
    // When it was read; see Sweeps.
    int64_t hotness = INT32_MAX;
    // Where its frame is set up, where its calls' stubs begin, and its handlers after those.
    uint64_t body = 0, stubs = 0, handlers = 0;
    // A frame that is to be deoptimized returns to one of these, and holds its own return address
    // at that distance from its stack pointer.
    uint64_t deopt = 0, handle_deopt = 0;
    int64_t original_pc_offset = 0;
    AddressRange points_table;
    uint64_t scopes = 0, metadata = 0;
    // Read when they are first wanted.
    std::optional<std::vector<DebugPoint>> points;

    // The wrapper of a native method has none.
    bool has_points() const { return points_table.start != points_table.end; }
    bool is_deopt_handler(uint64_t pc) const {
        return has_points() && (pc == deopt || pc == handle_deopt);
    }
    // The outermost frame on a virtual thread's stack returns to it, if more are in the heap.
    bool thaws_frames() const { return name.starts_with("StubRoutines (continuation"); }
};

// Finds the blob at an address, and vouches for it only if it was there at the event.
class CodeCache {
public:
    // The references must outlive it.
    CodeCache(const Layout& layout, TargetMemory& memory, NameCache& names, Freeing& freeing)
        : layout_(layout), memory_(memory), names_(names), freeing_(freeing) {}

    // False until the JVM has made it.
    bool find_heaps();
    bool has_heaps() const { return !heaps_.empty(); }
    bool contains(uint64_t address) const { return heap_of(address) != nullptr; }

    struct Found {
        // Null where there is a doubt. It lasts until `forget`.
        Blob* blob = nullptr;
        Doubt doubt = Doubt::kNone;
    };
    Found find(uint64_t address);
    // For a blob that was found for an earlier event.
    bool was_there(Blob& blob) {
        const uint64_t event_ns = memory_.event_ns();
        const bool is_sure = blob.first_seen_ns <= event_ns &&
                             (event_ns <= blob.last_seen_ns || is_still_there(blob));
        blob.last_used_ns = is_sure ? std::max(blob.last_used_ns, event_ns) : blob.last_used_ns;
        return is_sure;
    }
    // Looks now. Once the process is gone, that goes by whether it may have freed any code.
    bool is_still_there(Blob& blob);

    void forget();

private:
    const CodeHeap* heap_of(uint64_t address) const;
    Blob* read(uint64_t address);
    void read_compiled(std::string_view header, Blob& blob) const;
    uint64_t print_of(std::string_view block, bool is_compiled) const;

    const Layout& layout_;
    TargetMemory& memory_;
    NameCache& names_;
    Freeing& freeing_;
    std::vector<CodeHeap> heaps_;
    std::deque<Blob> all_;
    // By the end of their code.
    std::map<uint64_t, Blob*> present_;
};

}  // namespace erecord::jvm
