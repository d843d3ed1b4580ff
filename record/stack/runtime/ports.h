#pragma once

#include <algorithm>
#include <vector>

#include "record/stack/unwind/arch.h"

namespace erecord {

// A runtime's port is what it knows of one CPU. Null where it has none for this one.
template <typename Port>
const Port* find_port(const std::vector<const Port*>& ports, const Arch& arch) {
    const auto found =
        std::ranges::find(ports, &arch, [](const Port* port) { return &port->arch; });
    return found != ports.end() ? *found : nullptr;
}

}  // namespace erecord
