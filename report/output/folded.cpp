#include "report/output/folded.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "report/profile/totals.h"

namespace ereport {
namespace {

using By = Grouping::By;

// The format has no way to quote its separator.
std::string as_frame(std::string name) {
    std::ranges::replace(name, ';', ':');
    return name;
}

std::vector<TextId> name_frames(const Profile& profile, const Grouping& grouping, Texts& names) {
    const Groups groups(profile, grouping.is_of_frames() ? grouping : Grouping());
    std::vector<TextId> of_group(groups.size());
    for (uint32_t id = 0; id < groups.size(); ++id) {
        of_group[id] = names.intern(as_frame(groups.name(id)));
    }
    std::vector<TextId> of_frame = groups.members();
    std::ranges::transform(of_frame, of_frame.begin(), [&](uint32_t id) { return of_group[id]; });
    return of_frame;
}

// By thread: what its lines start with.
std::vector<TextId> name_threads(const Profile& profile, const Grouping& grouping, Texts& names) {
    const Groups groups(profile, grouping);
    std::vector<TextId> prefixes(profile.threads.size());
    for (uint32_t id = 0; id < prefixes.size(); ++id) {
        const MergedProcess& process = profile.processes[profile.threads[id].process];
        const std::string comm = as_frame(profile.texts[process.name]);
        const std::string group =
            grouping.is_of_frames() ? "" : as_frame(groups.name(groups.members()[id]));
        prefixes[id] =
            names.intern(grouping.is_of_frames()       ? comm
                         : grouping.by == By::kProcess ? group
                         : grouping.by == By::kThread  ? fmt::format("{};{}", comm, group)
                                                       : fmt::format("{};{}", group, comm));
    }
    return prefixes;
}

}  // namespace

void write_folded(const Profile& profile, const Grouping& grouping, OutputFile& output) {
    Texts names;
    const std::vector<TextId> frame_names = name_frames(profile, grouping, names);
    const std::vector<TextId> prefixes = name_threads(profile, grouping, names);
    check_spelled_size(profile,
                       [&](uint32_t frame) { return names[frame_names[frame]].size() + 1; });

    KeyTree tree;
    tree.add(profile, frame_names, grouping.by == By::kModule || grouping.by == By::kFile);
    const std::vector<uint32_t> name_ranks = rank_texts(names);
    std::vector<uint32_t> node_ranks(tree.nodes.size());
    uint32_t next_rank = 0;
    for (const uint32_t node : tree.in_order(name_ranks)) {
        node_ranks[node] = next_rank++;
    }

    struct Line {
        TextId prefix = 0;
        uint32_t node = 0;
        uint64_t amount = 0;
    };
    std::map<std::pair<uint32_t, uint32_t>, Line> lines;
    for (const Sample& sample : profile.samples()) {
        const TextId prefix = prefixes[sample.thread];
        const uint32_t node = tree.of_stack[sample.stack];
        Line& line = lines[{name_ranks[prefix], node_ranks[node]}];
        line = {prefix, node, line.amount + sample.weight.amount};
    }

    const EventReport& report = profile.event->report;
    const uint64_t step =
        report.is_periodic() ? profile.coverage.shortest_period_ns : report.unit.step;
    std::vector<TextId> path;
    for (const auto& [rank, line] : lines) {
        for (uint32_t node = line.node; node != 0; node = tree.nodes[node].parent) {
            path.push_back(tree.nodes[node].frame);
        }
        output.write(names[line.prefix]);
        for (; !path.empty(); path.pop_back()) {
            output.write(";");
            output.write(names[path.back()]);
        }
        output.write(fmt::format(" {}\n", std::max<uint64_t>((line.amount + step / 2) / step, 1)));
    }
}

}  // namespace ereport
