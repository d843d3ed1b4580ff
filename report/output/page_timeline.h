#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "report/output/json_writer.h"
#include "report/profile/profile.h"

namespace ereport {

// False where a capture names no start, or damage took every origin.
bool has_clock_time(const Profile& profile);

// A page's time axis: its bins, and when each recording was running.
class PageTimeline {
public:
    explicit PageTimeline(const Profile& profile);

    uint64_t bin_of(uint64_t time_ns) const;
    // The page's number for a recording.
    size_t number_of(uint64_t recording_id) const;
    // Writes `timeline`.
    void write(JsonWriter& json) const;

private:
    // A start and an end.
    using Span = std::pair<uint64_t, uint64_t>;
    struct Recording {
        bool has_exact_times = false;
        // In order, each once.
        std::vector<Span> chunks;
    };

    void write_held(const Recording& recording, JsonWriter& json) const;

    const Profile& profile_;
    uint64_t bin_ns_;
    uint64_t first_bin_;
    uint64_t end_bin_;
    std::vector<Recording> recordings_;
    std::map<uint64_t, size_t> numbers_;
};

}  // namespace ereport
