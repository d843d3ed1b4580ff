#pragma once

#include <cstdint>

#include "record/stack/runtime/jvm/code_cache.h"
#include "record/stack/runtime/jvm/layout.h"
#include "record/stack/runtime/jvm/methods.h"
#include "record/stack/runtime/name_cache.h"
#include "record/stack/runtime/target_memory.h"

namespace erecord::jvm {

// Names places in compiled methods, with what is inlined there.
class Scopes {
public:
    // The references must outlive it.
    Scopes(const Layout& layout, TargetMemory& memory, NameCache& names, Methods& methods,
           CodeCache& code)
        : layout_(layout), memory_(memory), names_(names), methods_(methods), code_(code) {}

    struct Found {
        // Null where there is a doubt, or all of its methods are hidden.
        const NamedFrame* name = nullptr;
        Doubt doubt = Doubt::kNone;
    };
    // Whether the JVM has noted that very address, as it does after each call that may stop for
    // the collector. Empty where that cannot be read.
    std::optional<bool> has_point(Blob& blob, uint64_t address);
    // By the first point from `address` to `last`.
    Found name(Blob& blob, uint64_t address, uint64_t last = UINT64_MAX);
    // For a call that the JVM has not noted: only what the points before and after it share.
    Found name_between(Blob& blob, uint64_t address);
    // For a frame that would be hidden, yet takes time. Most likely that goes into a method which
    // is inlined there.
    Found name_glue(Blob& blob);
    // Only the method that was compiled, at its first line or at none.
    Found name_outermost(const Blob& blob, bool is_at_start);

private:
    DebugPoint* find_point(Blob& blob, uint64_t address);
    void read_points(Blob& blob);
    Found read_scope(const Blob& blob, uint32_t scope);

    const Layout& layout_;
    TargetMemory& memory_;
    NameCache& names_;
    Methods& methods_;
    CodeCache& code_;
};

}  // namespace erecord::jvm
