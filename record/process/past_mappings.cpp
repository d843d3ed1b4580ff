#include "record/process/past_mappings.h"

#include <algorithm>
#include <bit>
#include <set>
#include <utility>

namespace erecord {

void PastMappings::add(Mapping mapping) {
    const Place place{std::bit_width(mapping.end - mapping.start), mapping.start, mapping.end};
    const Key key{place, mapping.from_ns, mapping.until_ns};
    const auto added = by_place_.emplace(key, std::move(mapping));
    by_end_time_.emplace(added->second.until_ns, added);
}

void PastMappings::forget_before(uint64_t time_ns) {
    for (auto oldest = by_end_time_.begin();
         oldest != by_end_time_.end() && oldest->first < time_ns;
         oldest = by_end_time_.erase(oldest)) {
        by_place_.erase(oldest->second);
    }
}

std::vector<PastMappings::Place> PastMappings::places_of(uint64_t address) const {
    std::vector<Place> places;
    for (auto next = by_place_.begin(); next != by_place_.end();) {
        const Place place = std::get<Place>(next->first);
        const auto [bits, start, end] = place;
        const uint64_t lowest = address - std::min(address, UINT64_MAX >> (64 - std::max(bits, 1)));
        if (start < lowest) {
            next = by_place_.lower_bound({{bits, lowest, 0}, 0, 0});
        } else if (start > address) {
            next = by_place_.lower_bound({{bits + 1, 0, 0}, 0, 0});
        } else {
            if (address < end) {
                places.push_back(place);
            }
            next = by_place_.upper_bound({place, kForever, kForever});
        }
    }
    return places;
}

const Mapping* PastMappings::find(uint64_t address, uint64_t time_ns) const {
    const auto span = [](const Mapping* mapping) {
        return std::pair(mapping->from_ns, mapping->until_ns);
    };
    const Mapping* newest = nullptr;
    for (const Place& place : places_of(address)) {
        auto last = by_place_.upper_bound({place, time_ns, kForever});
        if (last == by_place_.begin()) {
            continue;
        }
        --last;
        if (std::get<Place>(last->first) == place &&
            (!newest || span(&last->second) > span(newest))) {
            newest = &last->second;
        }
    }
    return newest && time_ns < newest->until_ns ? newest : nullptr;
}

bool PastMappings::has_ended_by(uint64_t address, uint64_t time_ns) const {
    return std::ranges::any_of(places_of(address), [&](const Place& place) {
        // Mostly the first decides: only the last to begin by then can have outlasted it.
        for (auto next = by_place_.lower_bound({place, 0, 0});
             next != by_place_.end() && std::get<Place>(next->first) == place &&
             next->second.from_ns <= time_ns;
             ++next) {
            if (next->second.until_ns <= time_ns) {
                return true;
            }
        }
        return false;
    });
}

std::vector<const Binary*> PastMappings::ended_between(uint64_t after_ns, uint64_t time_ns) const {
    std::set<const Binary*> binaries;
    for (auto next = by_end_time_.upper_bound(after_ns);
         next != by_end_time_.end() && next->first <= time_ns; ++next) {
        binaries.insert(next->second->second.binary.get());
    }
    return {binaries.begin(), binaries.end()};
}

}  // namespace erecord
