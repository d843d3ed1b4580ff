#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "format/base/time_units.h"
#include "format/base/unique_fd.h"
#include "record/model/counter.h"
#include "record/model/event_catalog.h"
#include "record/model/event_types.h"
#include "record/system/name_pattern.h"

namespace erecord {

using MapSizeOverrides = std::map<std::string, uint64_t>;

struct RecordedCounter : Counter {
    const EventType* type = nullptr;
};

struct SamplingSettings {
    std::shared_ptr<EventCatalog> events = std::make_shared<EventCatalog>();
    bool has_timer = true;
    // Those besides kDefaultEvent, which is the timer's, and besides those that come with another.
    std::set<const EventType*> other_events;
    std::vector<RecordedCounter> counters;
    uint32_t frequency_hz = 99;
    // So many events of a counter make a sample. With 0, they go by `frequency_hz`.
    uint64_t counter_period = 0;
    // The shortest wait whose waker is taken; 0 for none.
    uint64_t waker_threshold_ns = ecap::kMillisecond;
    std::vector<std::string> label_keys;
    uint32_t max_depth = 2048;
    uint64_t alloc_interval_bytes = 512 << 10;
    std::optional<double> max_overhead_percent;
    // Every event keeps its own time.
    bool timeline = false;
    // The kernel will never be taught to walk them.
    bool copies_every_stack = false;
    MapSizeOverrides map_sizes;
    bool verbose = false;

    uint64_t period_ns() const { return ecap::kSecond / frequency_hz; }
    bool records(const EventType& type) const {
        if (series_of(type) == ecap::kWakerSeries && waker_threshold_ns == 0) {
            return false;
        }
        return is_default(type) ? has_timer
                                : is_counter(type) || other_events.contains(&source_of(type));
    }
    // No tick tells of the targets of such an event, and it keeps to the limit on cost by itself.
    bool has_probes() const { return std::ranges::any_of(other_events, &EventType::is_probed); }
    // Whether to sample less when over that limit. For probes, which may well take most of a
    // target's time, 100 means none.
    bool limits_rate() const {
        return max_overhead_percent && (*max_overhead_percent < 100 || !has_probes());
    }
};

// Whose events are wanted: one of the four.
struct Scope {
    // With their descendants.
    std::vector<uint32_t> pids;
    // That one is a command which is still to be run.
    bool is_command = false;
    // Their descendants that already run are named later, by `LiveSource::follow`.
    bool has_running_children = false;
    // The processes that take such a name, with their descendants. The options own it.
    const NamePattern* name = nullptr;
    ecap::UniqueFd cgroup;
    bool is_whole_machine = false;
};

}  // namespace erecord
