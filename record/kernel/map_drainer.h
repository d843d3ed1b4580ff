#pragma once

#include <utility>
#include <vector>

#include "bpf/shared.h"

namespace erecord {

// Empties a `counts` map that no program is writing to.
class MapDrainer {
public:
    using Entries = std::vector<std::pair<count_key, count>>;

    MapDrainer();
    // Throws Error.
    Entries drain(int map);

private:
    static bool drain_in_batches(int map, Entries& entries);
    static void drain_one_by_one(int map, Entries& entries);

    bool has_batches_;
};

}  // namespace erecord
