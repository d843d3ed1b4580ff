#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "report/fleet/push/pusher.h"

namespace ereport::fleet {

// Pushes the captures that appear in some folders, and waits out a shard that is down.
class Follower {
public:
    Follower(std::vector<std::string> urls, std::vector<std::string> folders,
             const PushOptions& options);

    // One look at the folders. Throws Error; the next call then takes up what this one left.
    PushTotals push_news();
    std::chrono::steady_clock::duration time_of_look() const { return time_of_look_; }

private:
    struct File {
        FileStamp seen;
        FileStamp pushed;
    };

    // Those that have changed, and have come to rest.
    std::vector<std::string> look();
    void connect();

    std::vector<std::string> urls_;
    std::vector<std::string> folders_;
    const PushOptions& options_;
    PushTotals totals_;
    std::map<std::string, File> files_;
    std::unique_ptr<Fleet> fleet_;
    std::unique_ptr<Pusher> pusher_;
    uint64_t next_roll_up_ns_ = 0;
    std::chrono::steady_clock::duration time_of_look_{};
};

uint64_t unix_now_ns();

}  // namespace ereport::fleet
