#include "report/output/page_data.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <span>
#include <tuple>
#include <utility>

#include "report/output/page_timeline.h"
#include "report/output/waits_text.h"

namespace ereport {
namespace {

// A node's key is its line's id times this, plus its kind.
constexpr uint32_t kKinds = 8;

struct PageRow {
    uint32_t node = 0;
    uint32_t thread = 0;
    uint64_t bin = 0;
    Weight weight;

    auto key() const { return std::tie(node, thread, bin); }
};

// Weights are signed, as those of changes may be negative.
void write_rows(std::string_view key, std::vector<PageRow> rows, uint64_t step, JsonWriter& json) {
    merge_equal(rows, &PageRow::key,
                [](PageRow& kept, const PageRow& row) { kept.weight += row.weight; });
    json.object(key, [&] {
        uint32_t last = 0;
        json.column("nodeStep", rows,
                    [&](const PageRow& row) { return row.node - std::exchange(last, row.node); });
        json.column("thread", rows, [](const PageRow& row) { return row.thread; });
        json.column("bin", rows, [](const PageRow& row) { return row.bin; });
        json.column("count", rows,
                    [](const PageRow& row) { return static_cast<int64_t>(row.weight.count); });
        json.column("amount", rows, [&](const PageRow& row) {
            return static_cast<double>(static_cast<int64_t>(row.weight.amount)) /
                   static_cast<double>(step);
        });
    });
}

void write_event(const EventType& type, bool by_total, std::vector<PageRow> rows,
                 std::optional<std::vector<PageRow>> changes, JsonWriter& json) {
    json.object({}, [&] {
        json.put("name", type.name);
        json.put("label", type.report.page_label);
        json.put("noun", type.report.noun);
        json.put("unit", type.report.unit.name);
        json.put("amountPhrase", type.report.amount_phrase);
        json.put("ratePhrase", type.report.rate_phrase);
        json.put("sortsByTotal", by_total);
        json.put("hasCauses", type.has_causes);
        write_rows("rows", std::move(rows), type.report.unit.step, json);
        if (changes) {
            write_rows("changes", std::move(*changes), type.report.unit.step, json);
        }
    });
}

void write_tasks(const Profile& profile, const PageTimeline& timeline, JsonWriter& json) {
    const Texts& texts = profile.texts;
    const auto put_labels = [&](const std::vector<Source::Label>& labels) {
        json.column("keys", labels, [&](const Source::Label& label) { return texts[label.key]; });
        json.column("values", labels,
                    [&](const Source::Label& label) { return texts[label.value]; });
    };
    json.array("sources", [&] {
        for (const Source& source : profile.sources) {
            json.object({}, [&] {
                json.put("host", texts[source.host]);
                put_labels(source.labels);
            });
        }
    });
    json.array("requests", [&] {
        for (const std::vector<Source::Label>& labels : profile.request_labels) {
            json.object({}, [&] { put_labels(labels); });
        }
    });
    json.object("processes", [&] {
        const std::vector<uint32_t> ids = ids_between(0, profile.processes.size());
        json.column("name", ids, [&](uint32_t id) { return texts[profile.processes[id].name]; });
        json.column("pid", ids, [&](uint32_t id) { return profile.processes[id].pid; });
        json.column("source", ids, [&](uint32_t id) { return profile.processes[id].source; });
        json.column("recording", ids, [&](uint32_t id) {
            return timeline.number_of(profile.processes[id].recording_id);
        });
    });
    json.object("threads", [&] {
        const std::vector<uint32_t> ids = ids_between(0, profile.threads.size());
        json.column("name", ids, [&](uint32_t id) { return texts[profile.threads[id].name]; });
        json.column("tid", ids, [&](uint32_t id) { return profile.threads[id].tid; });
        json.column("process", ids, [&](uint32_t id) { return profile.threads[id].process; });
        json.column("request", ids, [&](uint32_t id) { return profile.threads[id].labels; });
        json.column("cause", ids,
                    [&](uint32_t id) { return to_string(profile.threads[id].cause); });
        json.column("isIdle", ids, [&](uint32_t id) { return profile.threads[id].is_idle; });
    });
}

// As changes: a bin has the size at its end, or the last one of a process that ended within it.
void write_residents(const Profile& profile, const PageTimeline& timeline, JsonWriter& json) {
    struct Step {
        uint32_t process = 0;
        uint64_t bin = 0;
        int64_t kib = 0;
    };
    std::vector<Step> steps;
    for (const auto& [process, sizes] : profile.residents) {
        std::vector<ResidentSizes::Span> spans = sizes.spans;
        std::ranges::sort(spans, {}, &ResidentSizes::Span::from_ns);
        for (size_t index = 0; index < spans.size(); ++index) {
            const auto kib = static_cast<int64_t>(spans[index].bytes / 1024);
            const uint64_t end_bin = timeline.bin_of(spans[index].until_ns - 1) + 1;
            const uint64_t next_bin =
                index + 1 < spans.size() ? timeline.bin_of(spans[index + 1].from_ns) : end_bin;
            steps.push_back({process, timeline.bin_of(spans[index].from_ns), kib});
            steps.push_back({process, std::min(end_bin, next_bin), -kib});
        }
    }
    merge_equal(
        steps, [](const Step& step) { return std::pair(step.process, step.bin); },
        [](Step& kept, const Step& step) { kept.kib += step.kib; });
    std::erase_if(steps, [](const Step& step) { return step.kib == 0; });
    json.object("residents", [&] {
        json.column("process", steps, [](const Step& step) { return step.process; });
        json.column("bin", steps, [](const Step& step) { return step.bin; });
        json.column("kib", steps, [](const Step& step) { return step.kib; });
    });
}

}  // namespace

PageStacks::PageStacks(const Profile& profile, bool keeps_frames_apart)
    : keeps_frames_apart_(keeps_frames_apart),
      line_of_frame_(keeps_frames_apart ? profile.frames.size() : 0) {
    add(profile, nullptr);
    put_in_order();
}

PageStacks::PageStacks(const Profile& before, const Profile& after) {
    add(before, &after);
    add(after, &before);
    put_in_order();
}

void PageStacks::put_in_order() {
    order_ = tree_.in_order(ids_between(0, lines_.size() * kKinds));
    places_.resize(tree_.nodes.size());
    for (uint32_t place = 0; place < order_.size(); ++place) {
        places_[order_[place]] = place + 1;
    }
}

std::vector<uint32_t> PageStacks::add_functions(const Profile& profile, const Groups& groups,
                                                const Profile* other) {
    const auto names = other ? lasting_names(profile, groups, *other) : std::vector<LastingName>();
    std::vector<uint32_t> ids(groups.size());
    for (uint32_t group = 1; group < groups.size(); ++group) {
        const uint32_t fresh = functions_.size();
        const uint32_t id = ids[group] =
            other ? function_by_name_.try_emplace(names[group], fresh).first->second : fresh;
        functions_.resize(std::max(fresh, id + 1));
        functions_[id] = {texts_.intern(other ? names[group].shown : groups.name(group)),
                          texts_.intern(other ? names[group].place : groups.place(group))};
    }
    return ids;
}

void PageStacks::add(const Profile& profile, const Profile* other) {
    const Groups groups(profile, {});
    const std::vector<uint32_t> functions = add_functions(profile, groups, other);
    std::vector<TextId> files(profile.texts.size());
    std::vector<uint32_t> keys(profile.frames.size());
    for (uint32_t id = 1; id < keys.size(); ++id) {
        const NamedFrame& frame = profile.frames[id];
        const TextId file = profile.function_of(id).file;
        files[file] = files[file] != 0 ? files[file] : texts_.intern(profile.texts[file]);
        const uint32_t function = functions[groups.members()[id]];
        uint32_t line = lines_.intern({function, files[file], frame.line});
        if (keeps_frames_apart_) {
            line = line_of_frame_[id] =
                lines_.intern({function, files[file], frame.line, id, line});
        }
        keys[id] = line * kKinds + static_cast<uint32_t>(frame.kind);
    }
    tree_.add(profile, keys);
    of_stack_.push_back(std::move(tree_.of_stack));
}

void PageStacks::write(JsonWriter& json) const {
    json.column("texts", ids_between(0, texts_.size()), [&](TextId id) { return texts_[id]; });
    json.object("functions", [&] {
        json.column("name", functions_, [](const PageFunction& function) { return function.name; });
        json.column("place", functions_,
                    [](const PageFunction& function) { return function.place; });
    });
    json.object("lines", [&] {
        const std::vector<uint32_t> ids = ids_between(0, lines_.size());
        json.column("function", ids, [&](uint32_t id) { return lines_[id].function; });
        json.column("file", ids, [&](uint32_t id) { return lines_[id].file; });
        json.column("number", ids, [&](uint32_t id) { return lines_[id].number; });
        if (keeps_frames_apart_) {
            json.column("shared", ids, [&](uint32_t id) { return lines_[id].shared; });
        }
    });
    json.object("nodes", [&] {
        json.column("parentDistance", order_,
                    [&](uint32_t id) { return places_[id] - places_[tree_.nodes[id].parent]; });
        json.column("lineAndKind", order_, [&](uint32_t id) { return tree_.nodes[id].frame; });
    });
}

void write_samples(const Profile& profile, const PageStacks& stacks, JsonWriter& json) {
    const PageTimeline timeline(profile);
    write_tasks(profile, timeline, json);
    timeline.write(json);
    write_residents(profile, timeline, json);
    const auto rows_of = [&](const std::vector<Sample>& samples) {
        std::vector<PageRow> rows;
        rows.reserve(samples.size());
        for (const Sample& sample : samples) {
            rows.push_back({stacks.node(0, sample.stack), sample.thread,
                            timeline.bin_of(sample.time_ns), sample.weight});
        }
        return rows;
    };
    json.array("events", [&] {
        for (const EventType* type : profile.recorded_events()) {
            write_event(*type, type->report.sorts_by_total, rows_of(profile.rows_of(*type)),
                        is_held(*type) ? std::optional(rows_of(profile.rows_of(kLevelChanges)))
                                       : std::nullopt,
                        json);
        }
    });
}

void write_stalls(const Profile& profile, const PageStacks& stacks, JsonWriter& json) {
    constexpr size_t kMostRows = 500;
    const WaitTable table(profile, {Grouping::By::kLine});
    // The page's node for a site, or the root where --no-native has taken that.
    const auto node_of = [&](uint32_t stack, uint32_t site) {
        while (stack != 0 && profile.nodes[stack].frame != site) {
            stack = profile.nodes[stack].parent;
        }
        return stacks.node(0, stack);
    };
    json.array("stalls", [&] {
        for (const WaitTable::Row& row :
             std::span(table.rows).first(std::min(table.rows.size(), kMostRows))) {
            const std::string locks = describe_locks(profile, row);
            json.object({}, [&] {
                json.put("cause", describe_cause(row.cause, row.is_idle) +
                                      (locks.empty() ? "" : ": " + locks));
                json.put("site", table.groups.name(row.group));
                json.put("node", node_of(row.example->stack, row.example->site));
                json.put("count", row.sum.count);
                json.put("total", format_wait(row.sum.total_ns));
                json.put("p99", row.p99_ns ? format_wait(*row.p99_ns) : "-");
                json.put("longest", row.longest_ns ? format_wait(*row.longest_ns) : "-");
                json.put("waker", describe_wakers(profile, row));
            });
        }
    });
}

void write_sides(const Profile& before, const Profile& after, const Comparison& comparison,
                 const PageStacks& stacks, JsonWriter& json) {
    std::vector<PageRow> rows;
    for (const uint32_t side : {0U, 1U}) {
        const Profile& profile = side == 0 ? before : after;
        for (const Sample& sample : profile.samples()) {
            const double part =
                (side == 0 ? comparison.before : comparison.after).part_of_mean(profile, sample);
            rows.push_back({stacks.node(side, sample.stack),
                            side,
                            0,
                            {sample.weight.count, static_cast<uint64_t>(std::llround(part))}});
        }
    }
    json.array("events", [&] {
        write_event(*after.event, comparison.options.by_total, std::move(rows), std::nullopt, json);
    });
}

void write_spreads(const Profile& before, const Profile& after, const Comparison& comparison,
                   const PageStacks& stacks, JsonWriter& json) {
    json.object("spread", [&] {
        for (const bool by_total : {false, true}) {
            ComparisonOptions options = comparison.options;
            options.by_total = by_total;
            std::vector<double> shares(stacks.function_count());
            double widest = 0;
            for (const Change& change : compare(before, after, options).changes) {
                const double sum = change.before + change.after;
                shares[stacks.function(change.of)] = change.spread / sum;
                // The root varies as the widest function does.
                shares[0] = sum > widest ? change.spread / sum : shares[0];
                widest = std::max(widest, sum);
            }
            json.column(std::string_view(by_total ? "total" : "self"), shares, std::identity());
        }
    });
}

}  // namespace ereport
