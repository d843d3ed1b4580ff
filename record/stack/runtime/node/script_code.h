#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "record/stack/runtime/name_cache.h"
#include "record/stack/runtime/node/body.h"
#include "record/stack/runtime/node/builtins.h"
#include "record/stack/runtime/node/functions.h"
#include "record/stack/runtime/node/objects.h"

namespace erecord::node {

// Bytecode does not point at its function. These words of its frame do, unless they have moved
// since, so what they lead to is only tried.
struct FunctionHints {
    Tagged closure = 0;
    Tagged feedback = 0;
    Tagged shared = 0;
    // The closure of a function that has no frame yet.
    Tagged entered = 0;
};

// Finds JavaScript functions that are not optimized, for one job.
class ScriptCode {
public:
    ScriptCode(Objects& objects, Functions& functions, const BytecodeSizes& sizes)
        : objects_(objects), functions_(functions), sizes_(sizes) {}

    // Each Sighting refers to a copy of this.
    Sighting look_at_bytecode(Tagged bytecode, const FunctionHints& hints) const;
    Sighting look_at_baseline(Tagged code, const FunctionHints& hints) const;

private:
    Tagged bytecode_in(Tagged data) const;
    Tagged find_shared(Tagged bytecode, const FunctionHints& hints) const;
    std::optional<Body> read_bytecode(Tagged bytecode, Tagged shared) const;
    std::optional<Body> read_baseline(Tagged code, Tagged bytecode, Tagged shared) const;

    Objects& objects_;
    Functions& functions_;
    const BytecodeSizes& sizes_;
};

}  // namespace erecord::node
