#include "report/output/table_json.h"

#include <cmath>

#include "format/base/text.h"
#include "report/profile/overview.h"

namespace ereport {
namespace {

using By = Grouping::By;

void put_weight(const Profile& profile, const std::string& key, const Weight& weight,
                JsonWriter& json) {
    const double share = static_cast<double>(weight.amount) /
                         static_cast<double>(std::max<uint64_t>(profile.total.amount, 1));
    json.put(key, weight.count);
    json.put(key + std::string(profile.event->report.unit.column_suffix), weight.amount);
    json.put(key + "_percent", std::round(share * 1e6) / 1e4);
}

}  // namespace

void write_json_document(OutputFile& output, const std::function<void(JsonWriter&)>& write) {
    JsonWriter json(kJsonIndented, [&](std::string_view text) { output.write(text); });
    json.object({}, [&] { write(json); });
    json.end_line();
    json.flush();
}

void put_subject(const Profile& profile, const Grouping& grouping, JsonWriter& json) {
    json.put("event", profile.event->name);
    json.put("unit", profile.event->report.unit.name);
    json.put("by", ecap::printable(grouping.word()));
}

void put_extent(const Profile& profile, JsonWriter& json) {
    const Coverage& coverage = profile.coverage;
    json.put("from", format_utc(coverage.start_unix_ns + coverage.from_ns));
    json.put("to", format_utc(coverage.start_unix_ns + coverage.to_ns));
    json.put("duration_s", static_cast<double>(coverage.duration_ns) / 1e9);
    json.put("total", profile.total.count);
    json.put(fmt::format("total{}", profile.event->report.unit.column_suffix),
             profile.total.amount);
}

void put_group(const Profile& profile, const Groups& groups, uint32_t id, JsonWriter& json) {
    const Group& group = groups[id];
    const Texts& texts = profile.texts;
    const By by = groups.grouping().by;
    json.put("name", by == By::kFile || group.name == 0 ? groups.name(id) : texts[group.name]);
    if (groups.grouping().is_of_frames()) {
        json.put("module", texts[profile.modules[group.module].path]);
        json.put("file", texts[group.file]);
    }
    if (by == By::kLine || by == By::kThread) {
        json.put(std::string_view(by == By::kLine ? "line" : "tid"), group.number);
    }
    if (by == By::kCpu && group.number != 0) {
        json.put("cpu", group.number - 1);
    }
    if (by == By::kProcess || by == By::kThread) {
        const MergedProcess& process = profile.processes[group.process];
        json.put("pid", process.pid);
        json.put("comm", texts[process.name]);
        json.put("command_line", texts[process.command_line]);
        json.put("cgroup", texts[process.cgroup]);
    }
}

void put_totals(const Profile& profile, const SelfAndTotal& totals, JsonWriter& json) {
    put_weight(profile, "self", totals.self, json);
    put_weight(profile, "total", totals.total, json);
}

}  // namespace ereport
