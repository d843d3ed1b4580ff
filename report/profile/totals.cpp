#include "report/profile/totals.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "format/base/error.h"
#include "format/base/units.h"

namespace ereport {
namespace {

// Visits nodes depth first without recursion. `siblings_reversed` lists every node but 0.
template <typename Enter, typename Leave>
void walk(const NodeTable& nodes, const std::vector<uint32_t>& siblings_reversed, Enter enter,
          Leave leave) {
    std::vector<uint32_t> first_child(nodes.size());
    std::vector<uint32_t> next_sibling(nodes.size());
    for (const uint32_t id : siblings_reversed) {
        next_sibling[id] = std::exchange(first_child[nodes[id].parent], id);
    }
    for (uint32_t id = first_child[0]; id != 0;) {
        enter(id);
        uint32_t next = first_child[id];
        for (; next == 0 && id != 0; id = nodes[id].parent) {
            leave(id);
            next = next_sibling[id];
        }
        id = next;
    }
}

// By node: the samples of its stack and of all that go on from it.
std::vector<Weight> sum_subtrees(const Profile& profile, std::span<const Sample> samples) {
    std::vector<Weight> weights(profile.nodes.size());
    for (const Sample& sample : samples) {
        weights[sample.stack] += sample.weight;
    }
    for (uint32_t id = profile.nodes.size() - 1; id > 0; --id) {
        weights[profile.nodes[id].parent] += weights[id];
    }
    return weights;
}

std::vector<SelfAndTotal> sum_nodes(const Profile& profile, std::span<const Sample> samples,
                                    const std::vector<uint32_t>& key_of_node, uint32_t key_count) {
    std::vector<SelfAndTotal> totals(key_count);
    for (const Sample& sample : samples) {
        totals[key_of_node[sample.stack]].self += sample.weight;
    }
    const std::vector<Weight> subtrees = sum_subtrees(profile, samples);
    std::vector<uint32_t> times_on_path(key_count);
    walk(
        profile.nodes, ids_between(1, profile.nodes.size()),
        [&](uint32_t id) {
            if (times_on_path[key_of_node[id]]++ == 0) {
                totals[key_of_node[id]].total += subtrees[id];
            }
        },
        [&](uint32_t id) { --times_on_path[key_of_node[id]]; });
    return totals;
}

}  // namespace

std::vector<uint32_t> ids_between(uint32_t first, uint32_t end) {
    std::vector<uint32_t> ids(end - first);
    std::iota(ids.begin(), ids.end(), first);
    return ids;
}

std::vector<bool> used_nodes(const Profile& profile) {
    std::vector<bool> used(profile.nodes.size());
    profile.for_each_stack([&](uint32_t stack, uint32_t) {
        for (uint32_t node = stack; node != 0 && !used[node]; node = profile.nodes[node].parent) {
            used[node] = true;
        }
    });
    return used;
}

std::vector<SelfAndTotal> sum_by_key(const Profile& profile,
                                     const std::vector<uint32_t>& key_of_node, uint32_t key_count) {
    return sum_nodes(profile, profile.samples(), key_of_node, key_count);
}

std::vector<SelfAndTotal> sum_by_frame(const Profile& profile,
                                       const std::vector<uint32_t>& key_of_frame,
                                       uint32_t key_count) {
    return sum_part(profile, profile.samples(), true, key_of_frame, key_count);
}

std::vector<SelfAndTotal> sum_part(const Profile& profile, std::span<const Sample> samples,
                                   bool is_by_frame, const std::vector<uint32_t>& keys,
                                   uint32_t key_count) {
    if (is_by_frame) {
        std::vector<uint32_t> key_of_node(profile.nodes.size());
        for (uint32_t id = 1; id < key_of_node.size(); ++id) {
            key_of_node[id] = keys[profile.nodes[id].frame];
        }
        return sum_nodes(profile, samples, key_of_node, key_count);
    }
    std::vector<SelfAndTotal> totals(key_count);
    for (const Sample& sample : samples) {
        SelfAndTotal& sums = totals[keys[sample.thread]];
        sums.self += sample.weight;
        sums.total += sample.weight;
    }
    return totals;
}

std::vector<SelfAndTotal> sum_by_group(const Profile& profile, const Groups& groups) {
    return sum_part(profile, profile.samples(), groups.grouping().is_of_frames(), groups.members(),
                    groups.size());
}

void KeyTree::add(const Profile& profile, const std::vector<uint32_t>& key_of_frame,
                  bool join_runs) {
    const std::vector<bool> used = used_nodes(profile);
    of_stack.assign(profile.nodes.size(), 0);
    for (uint32_t id = 1; id < profile.nodes.size(); ++id) {
        if (used[id]) {
            const Node node{of_stack[profile.nodes[id].parent],
                            key_of_frame[profile.nodes[id].frame]};
            const bool repeats =
                join_runs && node.parent != 0 && nodes[node.parent].frame == node.frame;
            of_stack[id] = repeats ? node.parent : nodes.intern(node);
        }
    }
}

std::vector<uint32_t> KeyTree::in_order(const std::vector<uint32_t>& rank_of_key) const {
    std::vector<uint32_t> reversed = ids_between(1, nodes.size());
    std::ranges::sort(reversed, std::greater(),
                      [&](uint32_t id) { return std::pair(rank_of_key[nodes[id].frame], id); });
    std::vector<uint32_t> order;
    order.reserve(reversed.size());
    walk(
        nodes, reversed, [&](uint32_t id) { order.push_back(id); }, [](uint32_t) {});
    return order;
}

std::vector<uint32_t> rank_texts(const Texts& texts) {
    std::vector<uint32_t> sorted = ids_between(0, texts.size());
    std::ranges::sort(sorted, [&](TextId a, TextId b) { return texts[a] < texts[b]; });
    std::vector<uint32_t> ranks(sorted.size());
    for (uint32_t rank = 0; rank < sorted.size(); ++rank) {
        ranks[sorted[rank]] = rank;
    }
    return ranks;
}

void check_spelled_size(const Profile& profile,
                        const std::function<size_t(uint32_t)>& bytes_of_frame) {
    constexpr uint64_t kBaseBytes = uint64_t{1} << 30;
    constexpr uint64_t kBytesPerByte = 20'000;
    const uint64_t limit = kBaseBytes + kBytesPerByte * profile.input_bytes;
    std::vector<uint64_t> stack_bytes(profile.nodes.size());
    for (uint32_t id = 1; id < profile.nodes.size(); ++id) {
        const Node& node = profile.nodes[id];
        stack_bytes[id] = stack_bytes[node.parent] + bytes_of_frame(node.frame);
    }
    // Time repeats a stack in no output that spells them out.
    Table<Node> seen;
    uint64_t bytes = 0;
    profile.for_each_stack([&](uint32_t stack, uint32_t thread) {
        const uint32_t count = seen.size();
        bytes += seen.intern({stack, thread}) == count ? stack_bytes[stack] : 0;
        if (bytes > limit) {
            throw ecap::Error(
                fmt::format("refusing to go on: the stacks in {} of capture would "
                            "spell out to more than the limit of {}",
                            ecap::format_size(profile.input_bytes), ecap::format_size(limit)),
                "`ereport top` and `ereport html` do not spell stacks out");
        }
    });
}

}  // namespace ereport
