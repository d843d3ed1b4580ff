#pragma once

#include <cstdint>
#include <vector>

#include "report/profile/profile.h"

namespace ereport {

// All that one thread did, under whichever names and labels. The pointers lead into the profile.
struct Track {
    // Of its rows in Profile.threads, the latest.
    uint32_t thread = 0;
    // Likewise of its process.
    uint32_t process = 0;
    // Not 0 where heavier processes had the same pid: on other hosts, or before or after an exec.
    uint32_t pid_repeats = 0;
    // Its recording's, as far as the filters keep it.
    uint64_t from_ns = 0;
    uint64_t to_ns = 0;
    bool has_exact_times = true;
    // Those of the profile's event, in time order.
    std::vector<const Sample*> rows;
    // Those whose times are known: its own, and those of others that it ended.
    std::vector<const EndedWaits*> ended_waits;
    std::vector<const EndedWaits*> wakeups;
};

// The heaviest process first, and its threads by id.
std::vector<Track> tracks_of(const Profile& profile);

struct TimedSample {
    uint64_t time_ns = 0;
    uint32_t stack = 0;
    Weight weight;
};

// In time order. Rows that are known only to the second are spread evenly over it, and mixed, so
// that any part of that second looks like the whole. Their weights add up as before.
std::vector<TimedSample> samples_in_order(const Profile& profile, const Track& track);

// Throws where that would make more samples than captures of this size could honestly need.
void check_size_in_order(const Profile& profile, const std::vector<Track>& tracks);

// Negative for one that began before a rotated file.
inline int64_t start_of_longest(const EndedWaits& waits) {
    return static_cast<int64_t>(waits.sum.longest.start_ns);
}

}  // namespace ereport
