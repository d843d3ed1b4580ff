#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "format/capture/capture_reader.h"
#include "report/fleet/fleet.h"
#include "report/fleet/push/batch.h"
#include "report/fleet/push/file_stamp.h"
#include "report/input/capture_files.h"
#include "report/symbols/symbolizer.h"

namespace ereport::fleet {

struct PushOptions {
    // Also what the fleet already has, which the new copy then replaces.
    bool again = false;
    std::function<void(const Warning&)> on_flaw = [](const Warning&) {};
    // Once the fleet has all of a regular file without flaws, unless that has changed since.
    std::function<void(const std::string& path)> on_safe = [](const std::string&) {};
};

struct PushTotals {
    uint64_t files = 0;
    uint64_t flawed_files = 0;
    uint64_t new_segments = 0;
    uint64_t known_segments = 0;
    // From before what `prune` has left.
    uint64_t old_segments = 0;
    // Of the new ones.
    uint64_t samples = 0;
};

// Sends captures to their shards, many at a time. A flaw of a file is told, and what can be read of
// it is sent. A shard's failure is thrown, and calls for start_over().
class Pusher {
public:
    Pusher(Fleet& fleet, const PushOptions& options, PushTotals& totals);

    void add(CaptureFiles& files, size_t index);
    void flush();
    // Drops what waits, and no longer relies on what it has sent.
    void start_over();
    // Of the hours that it has touched, those that ended long enough before `now_ns`.
    void roll_up_past_hours(uint64_t now_ns);

private:
    struct Shard {
        std::vector<ecap::LoneSegment> waiting;
        SentRows sent;
        std::set<uint32_t> open_hours;
    };

    void add_segment(ecap::LoneSegment segment);
    void send(size_t number, const Horizon& horizon);

    Fleet& fleet_;
    const PushOptions& options_;
    PushTotals& totals_;
    std::vector<Shard> shards_;
    uint64_t waiting_bytes_ = 0;
    std::set<uint32_t> waiting_days_;
    // Those that are read to their end, and some of those that will never be safe.
    std::vector<std::pair<std::string, FileStamp>> whole_files_;
    std::set<std::string> unsafe_files_;
};

}  // namespace ereport::fleet
