#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "report/fleet/fleet.h"

namespace ereport::fleet {

struct ShardStatus {
    std::string url;
    std::string engine;
    // Of the copies that count.
    uint64_t segments = 0;
    uint64_t flawed_segments = 0;
    uint64_t taken = 0;
    uint64_t samples = 0;
    // Unix times; 0 while it is empty.
    uint64_t start_ns = 0;
    uint64_t end_ns = 0;
    uint64_t last_push_ns = 0;
    // On disk.
    std::map<std::string, uint64_t> bytes_of_tables;

    uint64_t bytes() const;
};

struct Status {
    std::vector<ShardStatus> shards;
    // Without a URL and an engine.
    ShardStatus total;
    uint64_t hosts = 0;
    Horizon horizon;
};

Status read_status(Fleet& fleet);

}  // namespace ereport::fleet
