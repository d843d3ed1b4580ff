#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "format/unique_fd.h"

namespace erecord {

// "0,2-3", sorted and without repeats. Throws Error.
std::vector<int> parse_cpu_list(std::string_view text);

// The CPUs that are online, and those of them to sample.
class Cpus {
public:
    // Empty `wanted` means all. Throws Error where one of them is not online.
    explicit Cpus(std::vector<int> wanted);

    const std::vector<int>& online() const { return online_; }
    std::vector<int> sampled() const;
    // Whether a CPU has come or gone since the last call.
    bool refresh();

private:
    std::vector<int> wanted_;
    ecap::UniqueFd file_;
    std::string text_;
    std::vector<int> online_;
};

}  // namespace erecord
