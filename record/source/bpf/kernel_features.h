// What this kernel's BPF can do. Distributions backport features one by one, so each is tried.
#pragma once

#include <string>

namespace erecord {

struct KernelFeatures {
    // Of those that walking native stacks in the kernel needs, as a list in words.
    std::string missing_helpers;
    // A program that the recorder runs can print an address's symbol.
    bool names_addresses = true;
    // From a program that has functions. An interpreter's walker is reached by one.
    bool has_tail_calls = true;

    // It gets the objects that were compiled with FOR_OLD_KERNELS, which copy every stack.
    bool is_old() const { return !missing_helpers.empty(); }
};

// Where BPF is not permitted, no helper is found missing.
const KernelFeatures& kernel_features();

// Whether $ERECORD_TEST_KERNEL_LACKS names it, so that tests reach an old kernel's ways on any.
bool pretends_to_lack(const char* feature);

// Whether maps and programs count against a limit on locked memory that this process has.
bool is_bound_by_locked_memory();

}  // namespace erecord
