#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>

#include "record/stack/runtime/name_cache.h"
#include "record/stack/runtime/node/body.h"
#include "record/stack/runtime/node/collections.h"
#include "record/stack/runtime/node/objects.h"

namespace erecord::node {

// Finds WebAssembly's machine code, which lies outside the heap. A module never uses an address
// twice, and only a full collection frees a module.
class WasmCode {
public:
    explicit WasmCode(NameCache& names) : names_(names) {}

    // `instances` are words that may be the instance that runs it. `hint` is that of a Sighting.
    Sighting look_at(Objects& objects, uint64_t address, std::span<const Tagged> instances,
                     uint64_t hint, Phase phase);
    bool has_modules() const { return !modules_.empty(); }
    void clear() { modules_ = decltype(modules_)(); }

private:
    struct Module {
        // The code that it has not put into its tree yet, by where that starts.
        std::map<uint64_t, uint64_t> new_code;
        // How many of its list those are, and the start of the last. It may have emptied that
        // since.
        size_t listed = 0;
        uint64_t last_start = 0;
        // The places of its functions' names.
        std::optional<std::map<uint32_t, text_place>> names;
    };

    uint64_t search(Objects& objects, uint64_t module, uint64_t address);
    std::optional<Body> read(Objects& objects, uint64_t code, int32_t index);
    const NamedFrame* name_function(Objects& objects, uint64_t module, uint32_t index);

    NameCache& names_;
    // Of one phase, by the address of their NativeModule.
    std::map<uint64_t, Module> modules_;
    Phase phase_ = 0;
};

}  // namespace erecord::node
