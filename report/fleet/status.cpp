#include "report/fleet/status.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "format/base/text.h"
#include "report/fleet/clickhouse/sql.h"
#include "report/fleet/terms.h"

namespace ereport::fleet {
namespace {

// All copies of a segment start on one day, so a day at a time bounds the engine's memory.
void count_segments(Server& shard, uint32_t day, uint32_t first_day, ShardStatus& status) {
    const std::string of_day =
        fmt::format("segments WHERE day >= {} AND start_ns >= {} AND start_ns < {}",
                    std::max(day, first_day), start_of_day(day), start_of_day(day + 1));
    const auto [segments, flawed, taken, samples] =
        shard.first<std::tuple<uint64_t, uint64_t, uint64_t, uint64_t>>(fmt::format(
            "SELECT count(), sum(is_flawed), sum(best_taken), sum(best_written) FROM ("
            "SELECT argMax(notEmpty(damage) OR NOT clean_end, worth) AS is_flawed, argMax(taken, "
            "worth) AS best_taken, argMax(written, worth) AS best_written "
            "FROM {0} AND (fingerprint != 0 OR (recording_id, number) NOT IN (SELECT recording_id, "
            "number FROM {0} AND fingerprint != 0)) "
            "GROUP BY recording_id, number, fingerprint)",
            of_day));
    status.segments += segments;
    status.flawed_segments += flawed;
    status.taken += taken;
    status.samples += samples;
}

ShardStatus read_shard(Server& shard, uint32_t first_day) {
    ShardStatus status{shard.address().url(),
                       ecap::printable(shard.first<std::string>("SELECT version()"))};
    const std::string kept = fmt::format("FROM segments WHERE day >= {}", first_day);
    std::tie(status.start_ns, status.end_ns, status.last_push_ns) =
        shard.first<std::tuple<uint64_t, uint64_t, uint64_t>>(
            "SELECT min(start_ns), max(end_ns), toUInt64(toUInt32(max(pushed))) * 1000000000 " +
            kept);
    for (const uint32_t day : shard.all<uint32_t>(fmt::format(
             "SELECT DISTINCT toUInt32(intDiv(start_ns, {})) {}", start_of_day(1), kept))) {
        count_segments(shard, day, first_day, status);
    }
    for (const auto& [table, bytes] : shard.all<std::tuple<std::string, uint64_t>>(
             fmt::format("SELECT table, sum(bytes_on_disk) FROM system.parts WHERE database = {} "
                         "AND active GROUP BY table",
                         literal_of(shard.address().database)))) {
        status.bytes_of_tables[ecap::printable(table)] = bytes;
    }
    return status;
}

void add(const ShardStatus& shard, ShardStatus& total) {
    if (shard.segments != 0) {
        total.start_ns =
            total.segments == 0 ? shard.start_ns : std::min(total.start_ns, shard.start_ns);
    }
    total.end_ns = std::max(total.end_ns, shard.end_ns);
    total.last_push_ns = std::max(total.last_push_ns, shard.last_push_ns);
    total.segments += shard.segments;
    total.flawed_segments += shard.flawed_segments;
    total.taken += shard.taken;
    total.samples += shard.samples;
    for (const auto& [table, bytes] : shard.bytes_of_tables) {
        total.bytes_of_tables[table] += bytes;
    }
}

}  // namespace

uint64_t ShardStatus::bytes() const {
    uint64_t sum = 0;
    for (const auto& [table, bytes] : bytes_of_tables) {
        sum += bytes;
    }
    return sum;
}

Status read_status(Fleet& fleet) {
    Status status{.horizon = fleet.read_horizon()};
    const uint32_t first_day = status.horizon.first_day;
    status.shards =
        fleet.on_each_shard([&](Server& shard, size_t) { return read_shard(shard, first_day); });
    std::set<std::string> hosts;
    for (Server& shard : fleet.shards()) {
        shard.for_each<std::string>(
            fmt::format("SELECT DISTINCT host FROM recordings WHERE recording IN (SELECT recording "
                        "FROM segments WHERE day >= {})",
                        first_day),
            {}, [&](const std::string& host) { hosts.insert(host); });
    }
    status.hosts = hosts.size();
    for (const ShardStatus& shard : status.shards) {
        add(shard, status.total);
    }
    return status;
}

}  // namespace ereport::fleet
