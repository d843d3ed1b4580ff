#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <deque>
#include <optional>
#include <string>

#include "record/model/frame.h"
#include "record/stack/runtime/code_lines.h"
#include "record/stack/runtime/jvm/freeing.h"
#include "record/stack/runtime/jvm/layout.h"
#include "record/stack/runtime/name_cache.h"
#include "record/stack/runtime/target_memory.h"

namespace erecord::jvm {

struct Method {
    // What an interpreted frame of it points at.
    uint64_t code_address = 0;
    uint64_t pool_cache = 0;
    uint32_t code_bytes = 0;
    bool is_native = false;
    // The JVM's own backtraces leave it out, as they do the glue of lambdas and method handles.
    bool is_hidden = false;

    // It is surely still at its address while `Unloading::count` is this.
    std::optional<uint64_t> lasts_while;
    uint64_t first_read_ns = 0;
    uint64_t last_read_ns = 0;

    uint64_t address = 0;
    uint64_t class_address = 0;
    uint64_t loader = 0;
    // Of the bytes that tell it from another method of its class.
    uint64_t print = 0;
    FrameName name;
    CodeLines lines;
};

// Why something could not be named.
enum class Doubt : uint8_t { kNone, kUnreadable, kReplaced };

// Reads the JVM's methods, and vouches for each only if it was there at the event.
class Methods {
public:
    // The references must outlive it.
    Methods(const Layout& layout, TargetMemory& memory, NameCache& names, Freeing& unloading)
        : layout_(layout), memory_(memory), names_(names), unloading_(unloading) {}

    struct Found {
        // Null where there is a doubt. It lasts until `forget`.
        const Method* method = nullptr;
        Doubt doubt = Doubt::kNone;
    };
    Found find(uint64_t address);
    // For a method that no frame bears out. An agent that redefines a class frees its old methods
    // without unloading anything.
    Found find_again(uint64_t address);

    // At the bytecode `index`, inlined into `outer` unless that is null.
    const NamedFrame* name(const Method& method, uint32_t index, const NamedFrame* outer);
    void forget();

private:
    // A class of a loader, by which to tell that loader from a later one at its address.
    struct Witness {
        uint64_t class_address = 0;
        std::string name;
        uint64_t since_ns = 0;
    };

    Found read_anew(uint64_t address);
    std::optional<Method> read(uint64_t address);
    bool read_names(Method& method, std::string_view fixed);
    std::optional<uint64_t> print_of(uint64_t address);
    bool was_loader_there(const Method& method);

    const Layout& layout_;
    TargetMemory& memory_;
    NameCache& names_;
    Freeing& unloading_;
    std::deque<Method> all_;
    tsl::robin_map<uint64_t, Method*> by_address_;
    tsl::robin_map<uint64_t, Witness> loaders_;
    tsl::robin_map<NameCache::Key, const NamedFrame*, NameCache::Hash> frames_;
};

}  // namespace erecord::jvm
