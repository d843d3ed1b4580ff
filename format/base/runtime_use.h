#pragma once

#include <compare>
#include <string>

namespace ecap {

// As RuntimeUse in capture.proto, without its process.
struct RuntimeUse {
    std::string name;
    std::string version;
    bool is_supported = true;

    auto operator<=>(const RuntimeUse&) const = default;
};

}  // namespace ecap
