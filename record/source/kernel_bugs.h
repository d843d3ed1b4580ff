#pragma once

#include <optional>
#include <string>

namespace erecord {

struct Kernel {
    // As `uname -r` and `uname -v` print them.
    std::string release;
    std::string version;
    // What comes before the paths of its /proc and /boot.
    std::string root;
    // As `uname -m` prints it.
    std::string machine;

    static Kernel running();
};

// The things that erecord does which some kernel does not survive.
enum class KernelPath { kBpfSampling, kListingSleepers, kPerfOnCgroup, kPerfInKernelCode };

struct KernelBug {
    // A sentence that names the kernel and the harm.
    std::string description;
    std::string cure;
};

// A kernel that does not tell its patch level or configuration counts as having the bug.
std::optional<KernelBug> find_kernel_bug(KernelPath path, const Kernel& kernel = Kernel::running());

}  // namespace erecord
