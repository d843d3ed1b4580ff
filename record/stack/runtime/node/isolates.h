#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "record/stack/runtime/node/builtin_places.h"
#include "record/stack/runtime/node/collections.h"
#include "record/stack/runtime/node/functions.h"
#include "record/stack/runtime/node/known_code.h"
#include "record/stack/runtime/node/node_build.h"
#include "record/stack/runtime/node/wasm_code.h"
#include "record/stack/unwind/unwinder.h"

namespace erecord::node {

// A heap with its own code. The main thread has one, and so has each worker.
struct Isolate {
    Isolate(const Version& version, const HeapFields& heap, const InstanceContext& context,
            uint64_t address)
        : collections(context.memory, address, heap),
          functions(context.names),
          wasm(context.names),
          code(context.memory, version, context.names, collections, functions) {}

    Collections collections;
    Functions functions;
    WasmCode wasm;
    KnownCode code;
    // Where its frames have been seen, and when last.
    AddressRange stack;
    uint64_t seen_ns = 0;
};

// Those of one process, and where they have V8's builtins.
class Isolates {
public:
    // The references must outlive it.
    Isolates(const NodeBuild& build, const InstanceContext& context)
        : build_(build), context_(context) {}

    // Null where the frame is not known to run in any. It lasts until the next call.
    Isolate* find(CodeView& code, const Cursor& frame);
    // Its number, once an isolate has been found.
    std::optional<uint32_t> find_builtin(const UserFrame& frame) const;
    void forget_names();
    bool has_given_up() const { return failures_ == kMostFailures; }

private:
    // What only looks like an isolate is rare, so this many show that the layout is another.
    static constexpr uint32_t kMostFailures = 3;

    // What the first isolate shows holds for all of them.
    struct Layout {
        HeapFields heap;
        BuiltinPlaces builtins;
    };

    Isolate* find_by_address(CodeView& code, uint64_t address);
    Isolate* find_by_stack(uint64_t sp);
    Isolate* add(CodeView& code, uint64_t address);
    bool learn_layout(uint64_t address);

    const NodeBuild& build_;
    const InstanceContext& context_;
    std::optional<Layout> layout_;
    std::map<uint64_t, std::unique_ptr<Isolate>> isolates_;
    // The starts of the blocks of builtins, and that of the one in the file.
    std::vector<uint64_t> blocks_;
    const Binary* file_ = nullptr;
    uint64_t block_in_file_ = 0;
    uint32_t failures_ = 0;
};

}  // namespace erecord::node
