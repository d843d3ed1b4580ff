#include "record/process/address_space.h"

#include <algorithm>

namespace erecord {
namespace {

Mapping slice(Mapping mapping, uint64_t start, uint64_t end) {
    mapping.file_offset += start - mapping.start;
    mapping.start = start;
    mapping.end = end;
    return mapping;
}

bool is_same_code(const Mapping& left, const Mapping& right) {
    return left.binary == right.binary &&
           left.start - left.file_offset == right.start - right.file_offset;
}

}  // namespace

const Mapping* AddressSpace::find(uint64_t address, uint64_t time_ns) const {
    const auto live = std::ranges::upper_bound(live_, address, {}, &Mapping::end);
    if (live != live_.end() && live->contains(address) && live->from_ns <= time_ns) {
        return &*live;
    }
    for (const Mapping& past : replaced_) {
        if (past.contains(address) && past.from_ns <= time_ns && time_ns < past.until_ns) {
            return &past;
        }
    }
    return nullptr;
}

bool AddressSpace::map(const Mapping& mapping) {
    const auto first = std::ranges::upper_bound(live_, mapping.start, {}, &Mapping::end);
    const auto last = std::ranges::lower_bound(live_, mapping.end, {}, &Mapping::start);
    bool replaces_code = false;
    std::vector<Mapping> pieces;
    uint64_t covered = mapping.start;
    for (auto old = first; old < last; ++old) {
        // A snapshot taken after the event shows its result, and nothing of what was there before.
        const bool was_seen_later = old->snapshot_ns > mapping.from_ns;
        if (is_same_code(*old, mapping) && !was_seen_later) {
            if (covered < old->start) {
                pieces.push_back(slice(mapping, covered, old->start));
            }
            pieces.push_back(*old);
            covered = old->end;
            continue;
        }
        if (old->start < mapping.start) {
            pieces.push_back(slice(*old, old->start, mapping.start));
        }
        if (old->end > mapping.end) {
            pieces.push_back(slice(*old, mapping.end, old->end));
        }
        replaces_code |= !is_same_code(*old, mapping);
        replaced_.push_back(
            slice(*old, std::max(old->start, mapping.start), std::min(old->end, mapping.end)));
        replaced_.back().until_ns = mapping.from_ns;
        if (was_seen_later) {
            replaced_.back().from_ns = mapping.from_ns;
        }
    }
    if (covered < mapping.end) {
        pieces.push_back(slice(mapping, covered, mapping.end));
    }
    std::ranges::sort(pieces, {}, &Mapping::start);
    live_.insert(live_.erase(first, std::max(first, last)), pieces.begin(), pieces.end());
    return replaces_code;
}

bool AddressSpace::reconcile(const std::vector<Mapping>& snapshot, uint64_t gap_start_ns) {
    const size_t replaced_before = replaced_.size();
    std::erase_if(live_, [&](const Mapping& old) {
        const auto now = std::ranges::upper_bound(snapshot, old.start, {}, &Mapping::end);
        if (now != snapshot.end() && now->start < old.end && is_same_code(*now, old)) {
            return false;
        }
        replaced_.push_back(old);
        replaced_.back().until_ns = std::max(gap_start_ns, old.from_ns);
        return true;
    });
    for (const Mapping& mapping : snapshot) {
        map(mapping);
    }
    return replaced_.size() != replaced_before;
}

void AddressSpace::forget_replaced_before(uint64_t time_ns) {
    std::erase_if(replaced_, [time_ns](const Mapping& past) { return past.until_ns < time_ns; });
}

}  // namespace erecord
