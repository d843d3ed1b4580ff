#pragma once

#include <algorithm>
#include <array>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "bpf/core/core_wire.h"
#include "record/source/bpf/bpf_object.h"

namespace erecord {

// Loads an interpreter's walker when a process first needs it, so no other recording pays for it.
// The stage for labels loads likewise.
class InterpreterStages {
public:
    explicit InterpreterStages(const settings& config) : config_(config) {}

    // Its object must outlive this.
    void add_event(const EventObject& event) { events_.push_back(event); }
    bool wants_locks() const {
        return std::ranges::any_of(
            events_, [](const EventObject& event) { return event.config.wants_locks != 0; });
    }

    // For each event that lacks it. Throws Error.
    void load(std::string_view interpreter);
    // The same, and returns its stage: LAST_STAGE where it cannot be loaded, or not just now.
    uint32_t try_to_load(std::string_view interpreter);
    void add_warnings(std::vector<std::string>& warnings) const;
    // Of the maps that walkers have to themselves.
    uint64_t map_bytes() const { return map_bytes_; }

private:
    struct Stage {
        // So many of `events_` have it.
        size_t events = 0;
        uint64_t next_try_ns = 0;
        uint64_t pause_ns = 0;
    };

    void load_for(std::string_view interpreter, const EventObject& event);

    settings config_;
    std::vector<EventObject> events_;
    std::array<Stage, MOST_STAGES> stages_;
    std::set<std::string> warnings_;
    uint64_t map_bytes_ = 0;
};

}  // namespace erecord
