#pragma once

#include <utility>
#include <vector>

#include "bpf/shared.h"

namespace erecord {

// Reads whole hash maps, in batches where the kernel has them. Throws Error.
class MapDrainer {
public:
    MapDrainer();
    // Empties a `counts` map that no program is writing to.
    std::vector<std::pair<count_key, count>> drain(int map);
    std::vector<waiter> read_waiters(int map);

private:
    template <typename Key, typename Value>
    std::vector<std::pair<Key, Value>> read(int map, bool deletes);

    bool has_batches_;
};

}  // namespace erecord
