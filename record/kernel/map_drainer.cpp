#include "record/kernel/map_drainer.h"

#include <bpf/bpf.h>

#include <array>
#include <cerrno>
#include <cstdlib>

#include "format/error.h"

namespace erecord {

// Every kernel that we boot has batches, so the tests need a switch to reach the other way.
MapDrainer::MapDrainer() : has_batches_(std::getenv("ERECORD_TEST_NO_BATCH") == nullptr) {}

MapDrainer::Entries MapDrainer::drain(int map) {
    Entries entries;
    has_batches_ = has_batches_ && drain_in_batches(map, entries);
    if (!has_batches_) {
        drain_one_by_one(map, entries);
    }
    return entries;
}

bool MapDrainer::drain_in_batches(int map, Entries& entries) {
    constexpr uint32_t kBatch = 512;
    std::array<count_key, kBatch> keys;
    std::array<count, kBatch> values;
    uint64_t position = 0;
    for (void* from = nullptr;; from = &position) {
        uint32_t got = kBatch;
        const int result = bpf_map_lookup_and_delete_batch(map, from, &position, keys.data(),
                                                           values.data(), &got, nullptr);
        if (result != 0 && result != -ENOENT) {
            return false;
        }
        for (uint32_t i = 0; i < got; ++i) {
            entries.emplace_back(keys[i], values[i]);
        }
        if (result == -ENOENT) {
            return true;
        }
    }
}

void MapDrainer::drain_one_by_one(int map, Entries& entries) {
    const size_t first = entries.size();
    count_key key{};
    for (const void* previous = nullptr; bpf_map_get_next_key(map, previous, &key) == 0;
         previous = &key) {
        entries.emplace_back(key, count{});
    }
    for (size_t i = first; i < entries.size(); ++i) {
        if (bpf_map_lookup_elem(map, &entries[i].first, &entries[i].second) != 0 ||
            bpf_map_delete_elem(map, &entries[i].first) != 0) {
            throw ecap::system_error("cannot drain the counts map", errno,
                                     "--unwind recorder does without it");
        }
    }
}

}  // namespace erecord
