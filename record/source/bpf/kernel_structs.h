#pragma once

#include <string>

#include "format/base/unique_fd.h"

struct btf;

namespace erecord {

// The kernel's type information, cut down to the structs that one object reads. To find their
// fields, libbpf would hold all of it twice, and search it for each.
class KernelStructs {
public:
    // Throws Error, as does `choose`.
    KernelStructs();

    // For libbpf to read once `choose` has returned.
    const std::string& path() const { return path_; }
    // Takes the structs that have the name of one in `own`, and all that lies within them.
    void choose(const btf& own) const;

private:
    ecap::UniqueFd file_;
    std::string path_;
};

}  // namespace erecord
