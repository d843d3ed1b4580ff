#pragma once

#include "record/stack/runtime/node/heap_code.h"
#include "record/stack/runtime/node/isolates.h"
#include "record/stack/runtime/node/node_build.h"
#include "record/stack/runtime/node/script_code.h"

namespace erecord::node {

// Looks in an isolate for the code that one frame runs. What it refers to must outlive it.
struct CodeFinder {
    Sighting look_at_bytecode(Objects& objects, Tagged bytecode, uint64_t hint) const;
    Sighting look_at_jit_code(Objects& objects, const UserFrame& code_frame,
                              KnownCode::Hints hints) const;

    const NodeBuild& build;
    NameCache& names;
    Isolate& isolate;
    const Cursor& cursor;
};

}  // namespace erecord::node
