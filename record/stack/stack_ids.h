#pragma once

#include <tsl/robin_map.h>

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "record/model/ending.h"
#include "record/model/placed_event.h"
#include "record/model/raw_event.h"
#include "record/model/resolved_event.h"
#include "record/process/process.h"
#include "record/stack/runtime_frames.h"
#include "record/stack/unwind/unwinder.h"

namespace erecord {

// What the source's stack IDs stand for.
class StackIds {
public:
    struct LeftOver {
        PlacedEvent event;
        // Their code may be gone by now.
        std::vector<RuntimeFrame> runtime_frames;
    };

    // Gives the stack a number in this segment. Empty where it had one already.
    std::optional<uint32_t> define(const PlacedEvent& event);
    // Holds an unfinished event's stack, in a form that can be resolved again in a later segment.
    void keep(const PlacedEvent& event, std::span<const UserFrame> user_frames,
              std::span<const RuntimeFrame> runtime_frames, Ending ending);
    // The names that those hold.
    std::vector<const NamedFrame*> names_in_use() const;

    // Keeps it for another period. False where no event has defined it.
    bool renew(uint64_t stack_id);
    // What defined it in an earlier segment, if nothing has in this one. Otherwise null.
    const LeftOver* left_over(uint64_t stack_id) const;
    ResolvedCount resolve(const RawCount& count) const;
    // Null where no event of this segment has defined it.
    const Process* process_of(uint64_t stack_id) const;

    void end_period(bool ends_segment);
    size_t size() const { return definitions_.size(); }

private:
    struct Definition {
        std::shared_ptr<Process> process;
        uint64_t time_ns = 0;
        uint32_t rules_key = 0;
        uint32_t number = 0;
    };
    struct Kept : LeftOver {
        // The event points into these two.
        std::string process_name;
        std::vector<uint64_t> words;
        // The source may begin more events under its ID.
        bool is_reusable = false;
        uint64_t needed_in_period = 0;
    };

    tsl::robin_map<uint64_t, Definition> definitions_;
    std::unordered_map<uint64_t, Kept> kept_;
    uint64_t period_ = 0;
};

}  // namespace erecord
