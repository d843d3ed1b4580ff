#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "record/stack/runtime/code_lines.h"
#include "record/stack/runtime/name_cache.h"
#include "record/stack/runtime/node/objects.h"

namespace erecord::node {

// What has been read of a function's bytecode, or of a piece of machine code.
struct Body {
    enum class Kind : uint8_t {
        // Its machine code has a frame from its prologue to its epilogue.
        kScript,
        // The same, but it opens with a jump to its prologue.
        kRegExp,
        // Its machine code may lack a frame anywhere, and has positions only at calls.
        kWasm,
        // V8's own, such as a wrapper, or a copy of the interpreter's entry.
        kStub,
    };

    // A line of a function, which may be inlined.
    struct Site {
        const NamedFrame* function = nullptr;
        uint32_t line = 0;
        // The index of the site that it is inlined into, which comes before it. 0 for none.
        uint32_t caller = 0;
        const NamedFrame* name = nullptr;
    };

    Kind kind = Kind::kScript;
    // The first is the function itself, at no line.
    std::vector<Site> sites;
    // For each position, the index of its site in the place of a line.
    CodeLines places;
    std::string bytecode;
    // How many bytes of machine code run before it has a frame, once that has been asked.
    std::optional<uint32_t> prologue_bytes;

    static Body named(Kind kind, const NamedFrame* name) { return {kind, {{name}}}; }

    const NamedFrame* name_at(uint32_t position, NameCache& names) {
        return name_site(places.find(position), names);
    }
    const NamedFrame* name_site(uint32_t index, NameCache& names);
    size_t memory_bytes() const;
};

// What a look at an address has shown.
struct Sighting {
    enum class Result : uint8_t {
        kUnsure,
        // Nothing of the kind is there.
        kNothing,
        kFound,
    };
    enum class What : uint8_t { kStub, kBytecode, kBaseline, kOptimized, kWasm, kRegExp, kBuiltin };
    // Nothing else in the isolate has ever had it.
    struct Identity {
        What what = What::kStub;
        uint64_t first = 0;
        uint64_t second = 0;

        bool operator==(const Identity&) const = default;
    };

    Result result = Result::kUnsure;
    uint64_t start = 0;
    uint64_t size = 1;
    Identity identity{};
    // It spares the next look a search.
    uint64_t hint = 0;
    // Another sample may tell more of it.
    bool is_partial = false;
    // To be called during the same job.
    std::function<std::optional<Body>()> read;
};

}  // namespace erecord::node
