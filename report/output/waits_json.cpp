#include <span>

#include "report/output/table_json.h"
#include "report/output/waits_text.h"
#include "report/profile/overview.h"

namespace ereport {
namespace {

constexpr size_t kMostParts = 10;
// In the order of ecap::EndedBy.
constexpr std::string_view kEnders[] = {"unknown", "thread", "interrupt", "nothing_yet"};

void put_sum(const WaitSum& sum, JsonWriter& json) {
    json.put("count", sum.count);
    json.put("total_ns", sum.total_ns);
}

// From the leaf.
void put_place(const Profile& profile, uint32_t stack, uint32_t site, JsonWriter& json) {
    const Function& function = profile.function_of(site);
    json.put("function", profile.texts[function.name]);
    json.put("file", profile.texts[function.file]);
    json.put("line", profile.frames[site].line);
    json.array("stack", [&] {
        for (uint32_t node = stack; node != 0; node = profile.nodes[node].parent) {
            json.put({}, profile.texts[profile.function_of(profile.nodes[node].frame).name]);
        }
    });
}

void put_waker(const Profile& profile, const EndedWaits& waits, JsonWriter& json) {
    json.put("by", name_of_ender(waits.by));
    if (waits.by == ecap::EndedBy::kThread) {
        json.put("thread", profile.texts[waits.waker_name]);
        json.put("tid", waits.waker_tid);
    }
    if (waits.waker_stack != 0) {
        json.put("pid", profile.processes[profile.threads[waits.waker_thread].process].pid);
        put_place(profile, waits.waker_stack, waits.waker_site, json);
    }
}

void put_longest(const Profile& profile, const EndedWaits& waits, JsonWriter& json) {
    const Thread& thread = profile.threads[waits.thread];
    json.put("start_s", start_in_seconds(waits));
    json.put("start_time", format_utc(profile.coverage.start_unix_ns + waits.sum.longest.start_ns));
    json.put("pid", profile.processes[thread.process].pid);
    json.put("tid", thread.tid);
    json.put("thread", profile.texts[thread.name]);
    json.put("lock", profile.texts[thread.lock]);
    json.object("labels", [&] {
        for (const Source::Label& label : profile.request_labels[thread.labels]) {
            json.put(profile.texts[label.key], profile.texts[label.value]);
        }
    });
    put_place(profile, waits.stack, waits.site, json);
    json.object("ended", [&] { put_waker(profile, waits, json); });
}

template <typename Put>
void put_parts(JsonWriter::Key key, std::span<const WaitTable::Part> parts, JsonWriter& json,
               Put put) {
    json.array(key, [&] {
        for (const WaitTable::Part& part : parts.first(std::min(parts.size(), kMostParts))) {
            json.object({}, [&] {
                put_sum(part.sum, json);
                put(*part.example);
            });
        }
    });
}

void put_row(const Profile& profile, const WaitTable& table, const WaitTable::Row& row,
             JsonWriter& json) {
    json.put("cause", to_string(row.cause));
    json.put("idle", row.is_idle);
    put_group(profile, table.groups, row.group, json);
    put_sum(row.sum, json);
    if (row.p99_ns && row.longest_ns) {
        json.put("p99_ns", *row.p99_ns);
        json.put("longest_ns", *row.longest_ns);
    }
    json.put("unfinished", row.unfinished);
    if (row.longest) {
        json.object("longest", [&] { put_longest(profile, *row.longest, json); });
    }
    put_parts("locks", row.locks, json, [&](const EndedWaits& waits) {
        json.put("name", profile.texts[profile.threads[waits.thread].lock]);
    });
    put_parts("wakers", row.wakers, json,
              [&](const EndedWaits& waits) { put_waker(profile, waits, json); });
}

}  // namespace

std::string_view name_of_ender(ecap::EndedBy by) {
    return kEnders[static_cast<size_t>(by)];
}

void write_waits_json(const Profile& profile, const WaitTable& table, const TableOptions& options,
                      OutputFile& output) {
    // It spells out a stack for each row and each waker.
    check_spelled_size(profile, [&](uint32_t frame) {
        return profile.texts[profile.function_of(frame).name].size();
    });
    const size_t shown = options.rows_to_show(table.rows.size(), {}, 0);
    write_json_document(output, [&](JsonWriter& json) {
        put_subject(profile, table.groups.grouping(), json);
        put_extent(profile, json);
        json.object("busy", [&] { put_sum(table.busy, json); });
        json.object("idle", [&] { put_sum(table.idle, json); });
        json.array("rows", [&] {
            for (const WaitTable::Row& row : std::span(table.rows).first(shown)) {
                json.object({}, [&] { put_row(profile, table, row, json); });
            }
        });
        json.put("rows_left_out", table.rows.size() - shown);
    });
}

}  // namespace ereport
