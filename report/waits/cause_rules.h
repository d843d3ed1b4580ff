// What the names of functions say about a wait.
#pragma once

#include <cstdint>
#include <string_view>

#include "report/waits/cause.h"

namespace ereport {

struct KernelRule {
    Cause cause = Cause::kOther;
    // Programs build all kinds of waits on this one, so their own frames may know better.
    bool is_vague = false;
    // Words, of which a function's name must hold one.
    std::string_view words;
};

// Null where it says nothing. Of two in one stack, the one at the lower address counts.
const KernelRule* find_kernel_rule(std::string_view function);

struct UserRule {
    enum Trait : uint8_t {
        kNone = 0,
        // Its callers cannot make it anything else. Otherwise the outermost rule counts.
        kFinal = 1,
        // Each thread sleeps on a futex of its own, which does not tell the lock.
        kOwnFutex = 2,
    };
    // kNone for a function that only passes a wait on.
    Cause cause = Cause::kNone;
    uint8_t traits = kNone;
    // Names. One that ends in `*` stands for all that begin so.
    std::string_view names;
};

// Null where it says nothing.
const UserRule* find_user_rule(std::string_view function);

// Whether a native function belongs to the C library or to a language's own.
bool is_native_library(std::string_view function, std::string_view module);
// Likewise for one of a runtime's language.
bool is_runtime_library(std::string_view function, std::string_view file);

// An interpreter whose threads take turns.
struct GlobalLock {
    std::string_view name;
    // It also waits on conditions for the blocking calls of its language.
    bool has_other_conditions = false;
};

// That of the interpreter which a file of this name holds, or null.
const GlobalLock* find_global_lock(std::string_view module);
// Whether that is how a thread waits for such a lock.
bool is_condition_call(std::string_view function);

}  // namespace ereport
