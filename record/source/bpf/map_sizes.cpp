#include "record/source/bpf/map_sizes.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <string_view>

#include "bpf/core/core_wire.h"
#include "format/base/error.h"
#include "record/model/event_types.h"
#include "record/source/bpf/kernel_features.h"
#include "record/source/perf/perf_events.h"

namespace erecord {
namespace {

constexpr uint64_t kKi = 1024;
constexpr uint64_t kMi = kKi * kKi;

struct MapRow {
    std::string_view name;
    uint64_t MapSizes::*size;
    uint64_t largest;
};

constexpr MapRow kMaps[] = {
    {"pids", &MapSizes::pids, 4 * kMi},       {"counts", &MapSizes::counts, 4 * kMi},
    {"stacks", &MapSizes::stacks, 16 * kMi},  {"rules", &MapSizes::rules, 64 * kMi},
    {"ring", &MapSizes::ring, 1024 * kMi},    {"waiters", &MapSizes::waiters, 4 * kMi},
    {"blocks", &MapSizes::blocks, 128 * kKi}, {"sums", &MapSizes::sums, 4 * kMi},
};

// Room for the largest copy, or for a few where they can come faster than the recorder wakes.
uint64_t smallest_ring(const SamplingSettings& sampling, uint64_t samples_per_second) {
    constexpr uint64_t kLeisurelySamplesPerSecond = 512;
    const bool copies_are_rare = !sampling.copies_every_stack && !kernel_features().is_old() &&
                                 sampling.other_events.empty() && sampling.counters.empty() &&
                                 samples_per_second <= kLeisurelySamplesPerSecond;
    return copies_are_rare ? 2 * kMi : 4 * kMi;
}

}  // namespace

void validate_map_sizes(const MapSizeOverrides& overrides) {
    for (const auto& [name, size] : overrides) {
        const auto* map = std::ranges::find(kMaps, name, &MapRow::name);
        if (map == std::end(kMaps)) {
            throw ecap::Error(fmt::format("--map-size: there is no map '{}'", name),
                              "choose pids, counts, stacks, rules, ring, waiters, sums or blocks");
        }
        if (size == 0 || size > map->largest) {
            throw ecap::Error(
                fmt::format("--map-size: {} cannot be {}", name, size),
                fmt::format("choose from 1 to {}", map->largest < kMi
                                                       ? fmt::format("{}K", map->largest / kKi)
                                                       : fmt::format("{}M", map->largest / kMi)));
        }
    }
}

MapSizes choose_map_sizes(const SamplingSettings& sampling, size_t cpus, size_t tasks) {
    const uint64_t samples_per_second =
        cpus * sampling.frequency_hz * (1 + sampling.counters.size());
    MapSizes sizes{
        .pids = 4 * kKi + tasks + 64 * cpus,
        // A second's worth, were every sample distinct.
        .counts = std::clamp(samples_per_second, 256 * uint64_t{1}, 256 * kKi),
        .stacks = std::clamp(4 * samples_per_second, 4 * kKi, 512 * kKi),
        // Small enough to stay in the CPU's caches.
        .rules = std::clamp(4 * kKi * cpus, 16 * kKi, 1 * kMi),
        // An eighth of a second of 16 KiB stacks.
        .ring = std::clamp(samples_per_second * 2 * kKi,
                           smallest_ring(sampling, samples_per_second), 128 * kMi),
    };
    if (sampling.records(event_type("waits"))) {
        sizes.waiters = 4 * kKi + 2 * tasks + 64 * cpus;
        // Each thread's waits come in several lengths.
        sizes.sums = 2 * sizes.waiters;
    }
    if (!sampling.counters.empty()) {
        // A burst brings hundreds of samples at once, and -c any number.
        sizes.ring = std::max(sizes.ring, 16 * kMi);
        sizes.counts = std::max(sizes.counts, 2 * kKi);
    }
    if (sampling.records(event_type("alloc"))) {
        // 32 GiB at the usual interval.
        sizes.blocks = 64 * kKi;
        // A program's start allocates fastest, and none of its stacks is known yet.
        sizes.ring = std::max(sizes.ring, 16 * kMi);
        sizes.stacks = std::max(sizes.stacks, 16 * kKi);
    }
    for (const auto& [name, size] : sampling.map_sizes) {
        sizes.*std::ranges::find(kMaps, name, &MapRow::name)->size = size;
    }
    sizes.rules = std::bit_ceil(std::max<uint64_t>(sizes.rules, SLOTS_PER_BUCKET));
    sizes.ring = std::bit_ceil(std::max<uint64_t>(sizes.ring, page_bytes()));
    return sizes;
}

}  // namespace erecord
