#include "report/output/firefox_wait_markers.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "report/profile/wait_table.h"

namespace ereport {
namespace {

struct Field {
    std::string_view key;
    std::string_view label;
    std::string_view format = "string";
};

// The viewer keeps the key `cause` for a marker's stack.
constexpr Field kWaitFields[] = {
    {"site", "At"},        {"lock", "Lock"},
    {"waker", "Ended by"}, {"wakerTid", "Its thread id"},
    {"labels", "Request"}, {"alike", "Alike waits without a marker", "integer"},
};
constexpr Field kWakeupFields[] = {
    {"site", "At"},
    {"waiter", "Wakes"},
    {"lock", "Lock"},
    {"waited", "It waited", "duration"},
};

enum class Phase { kInstant, kInterval };

struct Marker {
    const EndedWaits* waits = nullptr;
    Phase phase = Phase::kInterval;

    int64_t end_ns() const {
        return static_cast<int64_t>(waits->sum.longest.start_ns + waits->sum.longest.length_ns);
    }
    int64_t start_ns() const {
        return phase == Phase::kInterval ? start_of_longest(*waits) : end_ns();
    }
};

void write_schema(JsonWriter& json, std::string_view name, std::span<const Field> fields,
                  std::span<const std::string_view> places) {
    json.object({}, [&] {
        json.put("name", name);
        json.put("chartLabel", "{marker.data.site}");
        json.put("tableLabel", "{marker.data.site}");
        json.column("display", places, std::identity());
        json.array("fields", [&] {
            for (const Field& field : fields) {
                json.object({}, [&] {
                    json.put("key", field.key);
                    json.put("label", field.label);
                    json.put("format", field.format);
                });
            }
        });
    });
}

void put_unless_empty(JsonWriter& json, JsonWriter::Key key, std::string_view text) {
    if (!text.empty()) {
        json.put(key, text);
    }
}

std::string describe_labels(const Profile& profile, const Thread& thread) {
    std::string text;
    for (const Source::Label& label : profile.request_labels[thread.labels]) {
        text += fmt::format("{}{}={}", text.empty() ? "" : " ", profile.texts[label.key],
                            profile.texts[label.value]);
    }
    return text;
}

void write_fields(const Profile& profile, const Marker& marker, FirefoxTables& tables,
                  JsonWriter& json) {
    const EndedWaits& waits = *marker.waits;
    const Thread& waiter = profile.threads[waits.thread];
    const bool is_wait = marker.phase == Phase::kInterval;
    json.put("type", is_wait ? "Wait" : "Wakeup");
    json.put("site", name_of_site(profile, is_wait ? waits.site : waits.waker_site));
    put_unless_empty(json, "lock", profile.texts[waiter.lock]);
    json.object("cause", [&] {
        json.put("stack", tables.number_of_stack(is_wait ? waits.stack : waits.waker_stack));
    });
    if (!is_wait) {
        json.put("waiter", fmt::format("{} ({})", profile.texts[waiter.name], waiter.tid));
        json.put("waited", in_milliseconds(waits.sum.longest.length_ns));
        return;
    }
    put_unless_empty(json, "waker", describe_waker(profile, waits));
    put_unless_empty(json, "wakerTid", waits.waker_tid != 0 ? std::to_string(waits.waker_tid) : "");
    put_unless_empty(json, "labels", describe_labels(profile, waiter));
    if (waits.sum.count > 1) {
        json.put("alike", waits.sum.count - 1);
    }
}

}  // namespace

void write_marker_schemas(JsonWriter& json) {
    constexpr std::string_view kPlaces[] = {"marker-chart", "marker-table", "timeline-overview"};
    json.array("markerSchema", [&] {
        write_schema(json, "Wait", kWaitFields, kPlaces);
        write_schema(json, "Wakeup", kWakeupFields, std::span(kPlaces).first(2));
    });
}

void write_markers(const Profile& profile, const Track& track, FirefoxTables& tables,
                   JsonWriter& json) {
    std::vector<Marker> markers;
    markers.reserve(track.ended_waits.size() + track.wakeups.size());
    for (const EndedWaits* waits : track.ended_waits) {
        markers.push_back({waits, Phase::kInterval});
    }
    for (const EndedWaits* waits : track.wakeups) {
        markers.push_back({waits, Phase::kInstant});
    }
    std::ranges::stable_sort(markers, {}, &Marker::start_ns);
    const auto waiter_of = [&](const Marker& marker) -> const Thread& {
        return profile.threads[marker.waits->thread];
    };
    json.put("length", markers.size());
    json.column("name", markers, [&](const Marker& marker) {
        const Thread& waiter = waiter_of(marker);
        return tables.number_of_text(marker.phase == Phase::kInterval
                                         ? describe_cause(waiter.cause, waiter.is_idle != 0)
                                         : "wake-up");
    });
    json.column("startTime", markers,
                [](const Marker& marker) { return in_milliseconds(marker.start_ns()); });
    json.column("endTime", markers,
                [](const Marker& marker) { return in_milliseconds(marker.end_ns()); });
    json.column("phase", markers,
                [](const Marker& marker) { return static_cast<int>(marker.phase); });
    json.column("category", markers, [&](const Marker& marker) {
        return static_cast<uint32_t>(waiter_of(marker).is_idle ? FirefoxCategory::kIdle
                                                               : FirefoxCategory::kWait);
    });
    json.array("data", [&] {
        for (const Marker& marker : markers) {
            json.object({}, [&] { write_fields(profile, marker, tables, json); });
        }
    });
}

}  // namespace ereport
