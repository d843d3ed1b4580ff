#include "report/profile/comparison.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "format/base/text.h"
#include "report/profile/overview.h"
#include "report/profile/totals.h"

namespace ereport {
namespace {

using By = Grouping::By;

// So that two runs of one program show a false change in one comparison of a hundred at most,
// however many rows it has.
double sigmas_for(size_t rows) {
    constexpr double kFalseAlarms = 0.01;
    double sigmas = 3;
    while (std::erfc(sigmas / std::sqrt(2)) * static_cast<double>(rows) > kFalseAlarms) {
        sigmas += 0.05;
    }
    return sigmas;
}

bool is_of_tasks(const Groups& groups) {
    return groups.grouping().by == By::kProcess || groups.grouping().by == By::kThread;
}

// Adds one side's times to `changes`, whose keys are numbers that both sides share.
void add_side(const Profile& profile, const Profile& other, const Grouping& grouping, bool by_total,
              double Change::*side, std::map<LastingName, uint32_t>& keys,
              std::vector<Change>& changes) {
    const Groups groups(profile, grouping);
    const std::vector<LastingName> names = lasting_names(profile, groups, other);
    std::vector<uint32_t> key_of_group(groups.size());
    for (uint32_t id = 0; id < groups.size(); ++id) {
        const uint32_t key = key_of_group[id] =
            keys.try_emplace(names[id], keys.size()).first->second;
        changes.resize(keys.size());
        changes[key].name = names[id].shown;
        changes[key].place = names[id].place;
    }
    std::vector<uint32_t> members = groups.members();
    std::ranges::transform(members, members.begin(), [&](uint32_t id) { return key_of_group[id]; });
    const std::vector<SelfAndTotal> totals =
        (grouping.is_of_frames() ? sum_by_frame : sum_by_thread)(profile, members, keys.size());
    for (size_t key = 0; key < totals.size(); ++key) {
        changes[key].*side =
            static_cast<double>(by_total ? totals[key].total.amount : totals[key].self.amount);
    }
}

}  // namespace

bool NoiseModel::exceeded_by(double before, double after) const {
    // Without a change, both sides sample the same time, of which this is the best estimate. Each
    // side's own would let a coarse side that happened to get no sample seem certain.
    const double common = (before * after_ns + after * before_ns) / (before_ns + after_ns);
    const double deviation = std::sqrt(common * (before_ns + after_ns));
    // Counts are whole numbers, which matters most where they are small.
    const double change = std::abs(after - before) - std::max(before_ns, after_ns);
    return change > sigmas * deviation && change > drift * common;
}

std::vector<LastingName> lasting_names(const Profile& profile, const Groups& groups,
                                       const Profile& other) {
    std::set<ecap::ElfIdentity> shared_builds;
    for (const MergedModule& module : other.modules) {
        if (!module.recorded.identity.empty()) {
            shared_builds.insert(module.recorded.identity);
        }
    }
    std::vector<LastingName> names(groups.size());
    std::map<LastingName, std::set<std::string>> places;
    for (uint32_t id = 0; id < groups.size(); ++id) {
        const Group& group = groups[id];
        const MergedModule& module = profile.modules[group.module];
        const std::string& module_name = profile.texts[module.name];
        // JIT code is named for its pid.
        const bool is_jit = module_name.starts_with("[jit:");
        const std::string lasting_module = is_jit ? "[jit]" : module_name;
        LastingName& name =
            names[id] = {is_of_tasks(groups) ? profile.texts[group.name] : groups.name(id),
                         std::string(ecap::file_name_of(profile.texts[group.file]))};
        if (groups.grouping().by == By::kModule && group.module != 0) {
            name.shown = lasting_module;
        } else if (name.shown.starts_with(module_name + "+0x") &&
                   !shared_builds.contains(module.recorded.identity)) {
            name.shown = lasting_module + "+0x?";
        }
        places[name].insert(is_of_tasks(groups) ? "" : is_jit ? lasting_module : groups.place(id));
    }
    for (LastingName& name : names) {
        const std::set<std::string>& all = places[name];
        name.place = all.size() == 1 ? *all.begin() : count_of(all.size(), "module");
    }
    return names;
}

Comparison compare(const Profile& before, const Profile& after, const Grouping& grouping,
                   bool by_total, bool normalize) {
    Comparison comparison;
    std::vector<Change>& changes = comparison.changes;
    std::map<LastingName, uint32_t> keys;
    add_side(before, after, grouping, by_total, &Change::before_ns, keys, changes);
    add_side(after, before, grouping, by_total, &Change::after_ns, keys, changes);
    std::erase_if(changes,
                  [](const Change& change) { return change.before_ns + change.after_ns == 0; });

    if (normalize && before.total.amount > 0 && after.total.amount > 0) {
        comparison.scale =
            static_cast<double>(after.total.amount) / static_cast<double>(before.total.amount);
    }
    comparison.noise = {.before_ns = comparison.scale * before.coverage.coarsest_sample_ns,
                        .after_ns = after.coverage.coarsest_sample_ns,
                        .sigmas = sigmas_for(changes.size())};
    for (Change& change : changes) {
        change.before_ns *= comparison.scale;
        change.is_real = comparison.noise.exceeded_by(change.before_ns, change.after_ns);
    }
    std::ranges::stable_sort(changes, std::greater(), [](const Change& change) {
        return std::pair(change.is_real, std::abs(change.after_ns - change.before_ns));
    });
    return comparison;
}

}  // namespace ereport
