#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "record/stack/runtime/name_cache.h"
#include "record/stack/runtime/node/body.h"
#include "record/stack/runtime/node/objects.h"

namespace erecord::node {

// Machine code in V8's heap.
struct HeapCode {
    enum class Kind : uint8_t { kBaseline, kMaglev, kTurbofan, kRegExp, kOther };

    Tagged object = 0;
    uint64_t start = 0;
    uint64_t size = 0;
    Kind kind = Kind::kOther;
};

// That which holds `address`, and starts at `lowest` or above. It is looked for at `last_start`
// first, unless that is 0.
std::optional<HeapCode> find_heap_code(Objects& objects, uint64_t address, uint64_t lowest,
                                       uint64_t last_start);

// Its code does not point at a regular expression, but one of its callers' `words` may.
Sighting look_at_regexp(Objects& objects, const HeapCode& code, std::span<const Tagged> words,
                        NameCache& names);

// A function of the language that V8 has machine code for, such as `map`. `builtin` is the number
// that it must have, if that is known.
Sighting look_at_builtin_function(Objects& objects, Tagged closure, std::optional<uint32_t> builtin,
                                  NameCache& names);

}  // namespace erecord::node
