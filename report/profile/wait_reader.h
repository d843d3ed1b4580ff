#pragma once

#include <optional>
#include <set>
#include <vector>

#include "report/profile/profile.h"
#include "report/waits/cause_rules.h"

namespace ereport {

// What a stack says of the wait that it was taken for.
struct WaitReading {
    Cause cause = Cause::kOther;
    // The innermost frame of the program's own, and how many frames lead to it.
    uint32_t site = 0;
    uint32_t depth = 0;
    bool has_own_futex = false;
    // Null unless it waits for an interpreter's.
    const GlobalLock* global_lock = nullptr;
};

// Reads the whole stacks of a profile, with their native and kernel frames.
class WaitReader {
public:
    explicit WaitReader(const Profile& profile)
        : profile_(profile), roles_(profile.functions.size()) {}

    // It is to be shown all stacks before it reads any.
    void learn_from(uint32_t stack);
    // `flags` are those of the kernel's leaf.
    WaitReading read(uint32_t stack, uint32_t flags);

private:
    struct Role {
        const KernelRule* kernel_rule = nullptr;
        const UserRule* user_rule = nullptr;
        const GlobalLock* global_lock = nullptr;
        bool is_kernel = false;
        bool is_interpreted = false;
        bool is_library = false;
        bool is_condition_call = false;
    };
    // A wait on a condition, which an interpreter's own code has begun.
    struct InterpreterWait {
        const GlobalLock* lock = nullptr;
        // The second of its functions from the leaf, as the first is often a mere wrapper.
        uint32_t function = 0;
        // No blocking call of its language explains it.
        bool is_surely_for_lock = false;
    };

    const Role& role_of(uint32_t frame);
    void turn_to(uint32_t stack);
    InterpreterWait find_interpreter_wait();
    // Sets the site, and returns the rule that counts or null.
    const UserRule* read_user_frames(WaitReading& reading);

    const Profile& profile_;
    // By function.
    std::vector<std::optional<Role>> roles_;
    // Unnamed functions, which have been seen to wait for a global lock.
    std::set<uint32_t> lock_takers_;
    // Of the current stack, from the leaf.
    const KernelRule* kernel_rule_ = nullptr;
    std::vector<uint32_t> user_frames_;
    uint32_t root_frame_ = 0;
};

}  // namespace ereport
