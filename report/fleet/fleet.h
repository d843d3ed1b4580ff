#pragma once

#include <cstdint>
#include <future>
#include <string>
#include <vector>

#include "report/fleet/clickhouse/server.h"

namespace ereport::fleet {

struct Horizon {
    // Nothing is kept of the days before the one, and only roll-ups of those before the other.
    uint32_t first_day = 0;
    uint32_t first_detailed_day = 0;

    // For a report that needs `what` of the days without detail.
    [[noreturn]] void refuse(std::string_view what) const;
};

// All the shards of one fleet's database. To have one means that each has answered.
Horizon read_horizon_of(Server& shard);

class Fleet {
public:
    // Any of the shards' URLs. The others are reached where `init` was told.
    explicit Fleet(const std::vector<std::string>& urls);
    // Makes these the shards of a fleet. Returns false where they already were.
    static bool initialize(const std::vector<std::string>& urls);

    std::vector<Server>& shards() { return shards_; }
    size_t shard_of(uint64_t recording_id) const { return recording_id % shards_.size(); }
    // The first URL that was given.
    const std::string& name() const { return name_; }
    // Changes where a shard's database has been dropped and made anew.
    const std::vector<uint32_t>& birth_times() const { return birth_times_; }
    // The latest of any shard, so that a prune that was cut short shows no part of a day.
    Horizon read_horizon();

    // Calls `work(server, number)` for all shards at once, and returns the results in order.
    template <typename Work>
    auto on_each_shard(Work work) {
        using Result = decltype(work(shards_.front(), 0));
        std::vector<std::future<Result>> running;
        running.reserve(shards_.size());
        for (size_t number = 0; number < shards_.size(); ++number) {
            running.push_back(std::async([&, number] { return work(shards_[number], number); }));
        }
        std::vector<Result> results;
        results.reserve(running.size());
        for (std::future<Result>& each : running) {
            results.push_back(each.get());
        }
        return results;
    }

private:
    std::string name_;
    std::vector<Server> shards_;
    std::vector<uint32_t> birth_times_;
};

}  // namespace ereport::fleet
