#include "report/profile/comparison.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "report/input/series_name.h"
#include "report/profile/overview.h"
#include "report/profile/totals.h"

namespace ereport {
namespace {

using By = Grouping::By;

bool is_of_tasks(const Groups& groups) {
    return groups.grouping().by == By::kProcess || groups.grouping().by == By::kThread;
}

// By recording. A service's series of files is one run, however often its recorder was restarted.
std::map<uint64_t, uint64_t> find_runs(const Profile& profile) {
    std::map<uint64_t, uint64_t> runs{{0, 0}};
    std::map<std::pair<std::string_view, std::string_view>, uint64_t> series;
    for (const size_t id : profile.coverage.captures) {
        const ecap::CaptureSummary& capture = profile.captures[id];
        const std::optional<SeriesName> name = parse_series_name(capture.name);
        uint64_t run = capture.recording_id;
        if (name && !capture.origin.target.starts_with("command")) {
            run = series.try_emplace({name->prefix, capture.origin.host_name}, run).first->second;
        }
        runs.try_emplace(capture.recording_id, run);
    }
    return runs;
}

void pool_runs(const Profile& profile, Comparison::Side& side) {
    std::set<uint64_t> runs;
    for (const auto& [recording, lot] : profile.lots) {
        side.runs_in_lot[lot] += runs.insert(side.run_of_recording[recording]).second ? 1 : 0;
        side.run_of_recording[recording] = lot;
    }
    side.runs = runs.size();
}

// Unless `common_total` is 0, each run is scaled to it, which takes the load out of their spread
// too.
Comparison::Side measure_side(const Profile& profile, double common_total) {
    Comparison::Side side{.run_of_recording = find_runs(profile)};
    // A run counts if it had the processes that are asked for, even where --focus leaves nothing.
    std::map<uint64_t, double> totals;
    const bool has_lots = !profile.lots.empty();
    if (has_lots) {
        pool_runs(profile, side);
    }
    for (const auto& [lot, runs] : side.runs_in_lot) {
        totals[lot];
    }
    for (uint32_t id = 1; profile.has_runs && id < profile.processes.size(); ++id) {
        totals[side.run_of_recording[profile.processes[id].recording_id]];
    }
    for (const Sample& sample : profile.samples()) {
        totals[side.run_of(profile, sample)] += static_cast<double>(sample.weight.amount);
    }
    if (common_total > 0) {
        std::erase_if(totals, [](const auto& run) { return run.second == 0; });
    }
    side.runs = has_lots ? side.runs : std::max<size_t>(totals.size(), 1);
    side.total = static_cast<double>(profile.total.amount) / static_cast<double>(side.runs);
    for (const auto& [run, total] : totals) {
        side.scale_of_run[run] =
            common_total > 0 ? common_total / total
                             : static_cast<double>(totals.size()) / static_cast<double>(side.runs);
    }
    if (common_total > 0) {
        side.runs_in_lot.clear();
    }
    return side;
}

double coarsest_sample(const Profile& profile) {
    if (is_counter(*profile.event)) {
        const auto found = profile.coarsest_samples.find(series_of(*profile.event));
        return found != profile.coarsest_samples.end()
                   ? static_cast<double>(std::max<uint64_t>(found->second, 1))
                   : 1;
    }
    return profile.event->report.is_estimated() ? profile.coverage.coarsest_interval_bytes
                                                : profile.coverage.coarsest_sample_ns;
}

struct Row {
    LastingName name;
    RunTimes before;
    RunTimes after;
};

class Rows {
public:
    explicit Rows(const ComparisonOptions& options) : options_(options) {}

    void add_side(const Profile& profile, const Profile& other, const Comparison::Side& measured,
                  RunTimes Row::*side) {
        const Groups groups(profile, options_.grouping);
        const std::vector<uint32_t> keys =
            keys_of_members(groups, lasting_names(profile, groups, other));
        std::map<uint64_t, std::vector<Sample>> runs;
        for (const Sample& sample : profile.samples()) {
            runs[measured.run_of(profile, sample)].push_back(sample);
        }
        const auto amounts_of = [&](const std::vector<Sample>& samples) {
            std::vector<double> amounts;
            for (const SelfAndTotal& sums :
                 sum_part(profile, samples, options_.grouping.is_of_frames(), keys, rows.size())) {
                amounts.push_back(
                    static_cast<double>((options_.by_total ? sums.total : sums.self).amount));
            }
            return amounts;
        };
        const bool has_lots = !measured.runs_in_lot.empty();
        const std::vector<double> all =
            has_lots ? amounts_of(profile.samples()) : std::vector<double>(rows.size());
        for (const auto& [run, scale] : measured.scale_of_run) {
            // A lot is filled up to the mean size with mean runs, so that its size is no noise.
            const double filling =
                has_lots ? (1 - scale * static_cast<double>(measured.runs_in_lot.at(run))) /
                               static_cast<double>(measured.runs)
                         : 0;
            const std::vector<double> amounts = amounts_of(runs[run]);
            for (size_t key = 0; key < amounts.size(); ++key) {
                (rows[key].*side).add(scale * amounts[key] + filling * all[key]);
            }
        }
    }

    std::vector<Row> rows;

private:
    std::vector<uint32_t> keys_of_members(const Groups& groups,
                                          const std::vector<LastingName>& names) {
        std::vector<uint32_t> key_of_group;
        for (const LastingName& name : names) {
            key_of_group.push_back(keys_.try_emplace(name, keys_.size()).first->second);
            rows.resize(keys_.size());
            rows[key_of_group.back()].name = name;
        }
        std::vector<uint32_t> keys = groups.members();
        std::ranges::transform(keys, keys.begin(), [&](uint32_t id) { return key_of_group[id]; });
        return keys;
    }

    const ComparisonOptions& options_;
    std::map<LastingName, uint32_t> keys_;
};

}  // namespace

std::vector<LastingName> lasting_names(const Profile& profile, const Groups& groups,
                                       const Profile& other) {
    std::set<ecap::ElfIdentity> shared_builds;
    for (const MergedModule& module : other.modules) {
        if (!module.recorded.identity.empty()) {
            shared_builds.insert(module.recorded.identity);
        }
    }
    const SourceFiles others_files(other);
    std::vector<LastingName> names(groups.size());
    std::map<LastingName, std::set<std::string>> places;
    for (uint32_t id = 0; id < groups.size(); ++id) {
        const Group& group = groups[id];
        const MergedModule& module = profile.modules[group.module];
        const std::string& module_name = profile.texts[module.name];
        // JIT code is named for its pid.
        const bool is_jit = module_name.starts_with("[jit:");
        const std::string lasting_module = is_jit ? "[jit]" : module_name;
        LastingName& name = names[id] = {
            .name = profile.texts[group.name],
            .file = std::string(others_files.shared_ending(profile.texts[group.file])),
            .line = is_of_tasks(groups) ? 0 : group.number,
            .shown = is_of_tasks(groups) ? profile.texts[group.name] : groups.name(id)};
        if (is_jit && groups.grouping().by >= By::kFile) {
            name.name = name.shown = lasting_module;
        } else if (name.name.starts_with(module_name + "+0x") &&
                   !shared_builds.contains(module.recorded.identity)) {
            name.name = name.shown = lasting_module + "+0x?";
        }
        places[name].insert(is_of_tasks(groups) ? "" : is_jit ? lasting_module : groups.place(id));
    }
    for (LastingName& name : names) {
        const std::set<std::string>& all = places[name];
        name.place = all.size() == 1 ? *all.begin() : count_of(all.size(), "module");
    }
    return names;
}

uint64_t Comparison::Side::run_of(const Profile& profile, const Sample& sample) const {
    return profile.has_runs ? run_of_recording.at(profile.process_of(sample).recording_id) : 0;
}

double Comparison::Side::part_of_mean(const Profile& profile, const Sample& sample) const {
    const auto found = scale_of_run.find(run_of(profile, sample));
    return found == scale_of_run.end() ? 0
                                       : found->second * static_cast<double>(sample.weight.amount) /
                                             static_cast<double>(parts());
}

Comparison compare(const Profile& before, const Profile& after, const ComparisonOptions& options) {
    const bool is_scaled = options.normalize && before.total.amount > 0 && after.total.amount > 0;
    const double common_total = is_scaled ? measure_side(after, 1).total : 0;
    Comparison comparison{options, measure_side(before, common_total),
                          measure_side(after, common_total), after.event};
    comparison.scale = is_scaled ? common_total / comparison.before.total : 1;
    Rows sides(options);
    sides.add_side(before, after, comparison.before, &Row::before);
    sides.add_side(after, before, comparison.after, &Row::after);
    std::vector<Row>& rows = sides.rows;
    std::erase_if(rows, [](const Row& row) { return row.before.sum + row.after.sum == 0; });

    const auto runs_before = static_cast<double>(comparison.before.runs);
    const auto runs_after = static_cast<double>(comparison.after.runs);
    const size_t parts_before = comparison.before.parts();
    const size_t parts_after = comparison.after.parts();
    const auto row_count = static_cast<double>(rows.size());
    comparison.noise = {.before_step = comparison.scale * coarsest_sample(before) / runs_before,
                        .after_step = coarsest_sample(after) / runs_after,
                        .sigmas = std::max(sigmas_for(row_count), 3.0)};
    double all = 0;
    for (const Row& row : rows) {
        all += row.before.sum + row.after.sum;
    }
    for (Row& row : rows) {
        // Few runs prove little, so the heavy rows get most of the chance of a false alarm.
        const double share_of_chance =
            (1 / row_count + 3 * (row.before.sum + row.after.sum) / all) / 4;
        Change change{std::move(row.name), row.before.sum / static_cast<double>(parts_before),
                      row.after.sum / static_cast<double>(parts_after),
                      spread_limit(row.before, parts_before, row.after, parts_after,
                                   sigmas_for(1 / share_of_chance))};
        change.noise =
            std::max(change.spread, comparison.noise.limit_for(change.before, change.after));
        comparison.changes.push_back(std::move(change));
    }
    std::ranges::sort(comparison.changes, std::less(), &Change::of);
    std::ranges::stable_sort(comparison.changes, std::greater(), [](const Change& change) {
        return std::pair(change.is_real(), std::abs(change.growth()));
    });
    return comparison;
}

}  // namespace ereport
