#pragma once

#include <cstdint>
#include <functional>
#include <map>

#include "record/stack/runtime/name_cache.h"
#include "record/stack/runtime/node/body.h"
#include "record/stack/runtime/node/collections.h"
#include "record/stack/runtime/node/functions.h"
#include "record/stack/runtime/node/objects.h"

namespace erecord::node {

// What lay at an address of one isolate when the event was taken, though it is read later. That is
// known in three cases:
// - No full collection came between the event and the reading.
// - The same thing was there before the event and after it.
// - It was there until the one collection that may have come before the event, and nothing is now.
class KnownCode {
public:
    struct Entry {
        uint64_t start = 0;
        uint64_t size = 0;
        Sighting::Identity identity{};
        uint64_t hint = 0;
        Body body;
        // A sample has shown it in that phase, so it stays to the end of it.
        Phase live_in = 0;
        uint64_t from_ns = 0;
        uint64_t until_ns = 0;
        // The phase in which nothing was in its place, or 0.
        Phase gone_in = 0;
        // When to look for the rest of a partial sighting.
        uint64_t retry_ns = kForever;
    };
    // Of the last sighting at that address, or 0.
    struct Hints {
        uint64_t start = 0;
        uint64_t own = 0;
    };
    using Look = std::function<Sighting(Objects& objects, Hints hints)>;

    // The references must outlive it.
    KnownCode(TargetMemory& memory, const Version& version, NameCache& names,
              Collections& collections, Functions& functions)
        : memory_(memory),
          version_(version),
          names_(names),
          collections_(collections),
          functions_(functions) {}

    // Null where that is not known. It lasts until the next call. `look` makes a Look.
    template <typename Looker>
    Entry* find(uint64_t address, const Looker& look) {
        const std::optional<PhaseRange> phases = collections_.at_event();
        Entry* entry = entry_at(address);
        if (entry && memory_.event_ns() < entry->retry_ns && held(*entry, phases)) {
            return entry;
        }
        return learn(entry, phases, std::cref(look));
    }
    // Whether the heap has had no full collection since the event, as far as has been seen.
    bool is_sure(PhaseRange phases) const;
    void clear() { entries_.clear(); }

private:
    Entry* entry_at(uint64_t address);
    bool held(const Entry& entry, std::optional<PhaseRange> phases) const;
    Entry* learn(Entry* earlier, std::optional<PhaseRange> phases, const Look& look);
    // Returns what is now at the address.
    Entry* look_again(Entry* earlier, PhaseRange phases, const Look& look);
    Entry* add(const Sighting& sighting, Body body, Phase phase);

    TargetMemory& memory_;
    const Version& version_;
    NameCache& names_;
    Collections& collections_;
    Functions& functions_;
    MapTypes maps_;
    // By their ends.
    std::map<uint64_t, Entry> entries_;
};

}  // namespace erecord::node
