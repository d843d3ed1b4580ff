#include "report/output/fleet_status.h"

#include <fmt/format.h>

#include <optional>

#include "format/base/units.h"
#include "report/fleet/terms.h"
#include "report/input/clock_time.h"
#include "report/output/table_json.h"
#include "report/output/text_table.h"
#include "report/profile/overview.h"

namespace ereport {
namespace {

using ecap::format_count;
using fleet::ShardStatus;

std::optional<std::string> utc_if_set(uint64_t unix_ns) {
    return unix_ns != 0 ? std::optional(format_utc(unix_ns)) : std::nullopt;
}

void put_figures(const ShardStatus& status, JsonWriter& json) {
    json.put("segments", status.segments);
    json.put("flawed_segments", status.flawed_segments);
    json.put("taken", status.taken);
    json.put("samples", status.samples);
    json.put("start", utc_if_set(status.start_ns));
    json.put("end", utc_if_set(status.end_ns));
    json.put("last_push", utc_if_set(status.last_push_ns));
    json.put("bytes", status.bytes());
    json.object("bytes_of_tables", [&] {
        for (const auto& [table, bytes] : status.bytes_of_tables) {
            json.put(table, bytes);
        }
    });
}

}  // namespace

void write_fleet_status(const fleet::Status& status, OutputFile& output) {
    const auto field = [&](std::string_view title, const std::string& text) {
        output.write(fmt::format("{:<10}{}\n", title, text));
    };
    const ShardStatus& total = status.total;
    field("Fleet", fmt::format("{}, schema {}", count_of(status.shards.size(), "shard"),
                               fleet::kSchemaVersion));
    if (total.segments == 0) {
        field("Captures", "none; `ereport fleet push PATH` adds some");
    } else {
        field("Captures", fmt::format("{} of {}, {}", count_of(total.segments, "segment"),
                                      count_of(status.hosts, "host"),
                                      format_local_span(total.start_ns, total.end_ns)));
        if (total.flawed_segments != 0) {
            field("", format_count(total.flawed_segments) + " damaged or cut short");
        }
        field("Samples",
              fmt::format("{} taken = {} stored + {} lost", format_count(total.taken),
                          format_count(total.samples),
                          format_count(total.taken - std::min(total.taken, total.samples))));
    }
    if (total.samples != 0) {
        field("Size",
              fmt::format("{}, or {:.1f} bytes a sample", ecap::format_size(total.bytes()),
                          static_cast<double>(total.bytes()) / static_cast<double>(total.samples)));
    }
    if (status.horizon.first_detailed_day > status.horizon.first_day) {
        field("Pruned", "only hourly roll-ups before " +
                            format_local(fleet::start_of_day(status.horizon.first_detailed_day)));
    }
    TextTable table({{"SHARD"},
                     {"ENGINE"},
                     {"SEGMENTS", true},
                     {"SAMPLES", true},
                     {"SIZE", true},
                     {"LAST PUSH"}});
    for (const ShardStatus& shard : status.shards) {
        table.add({{shard.url},
                   {shard.engine},
                   {format_count(shard.segments)},
                   {format_count(shard.samples)},
                   {ecap::format_size(shard.bytes())},
                   {shard.segments != 0 ? format_local(shard.last_push_ns) : "never"}});
    }
    output.write("\n");
    table.write(output, Screen::of(output.fd()));
}

void write_fleet_status_json(const fleet::Status& status, OutputFile& output) {
    write_json_document(output, [&](JsonWriter& json) {
        json.put("schema_version", fleet::kSchemaVersion);
        json.put("hosts", status.hosts);
        put_figures(status.total, json);
        json.put("kept_from", utc_if_set(fleet::start_of_day(status.horizon.first_day)));
        json.put("detailed_from",
                 utc_if_set(fleet::start_of_day(status.horizon.first_detailed_day)));
        json.array("shards", [&] {
            for (const ShardStatus& shard : status.shards) {
                json.object({}, [&] {
                    json.put("url", shard.url);
                    json.put("engine", shard.engine);
                    put_figures(shard, json);
                });
            }
        });
    });
}

}  // namespace ereport
