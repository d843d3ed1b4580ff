#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "report/profile/grouping.h"
#include "report/profile/profile.h"

// Sums over a profile. Each takes time by the number of nodes, however deep the stacks are.
namespace ereport {

struct SelfAndTotal {
    Weight self;   // at the leaf
    Weight total;  // anywhere in the stack, once per sample
};

// By key, where `key_of_node` gives each node a key below `key_count`.
std::vector<SelfAndTotal> sum_by_key(const Profile& profile,
                                     const std::vector<uint32_t>& key_of_node, uint32_t key_count);
// Likewise with a key for each frame.
std::vector<SelfAndTotal> sum_by_frame(const Profile& profile,
                                       const std::vector<uint32_t>& key_of_frame,
                                       uint32_t key_count);
// Of some of the profile's samples, with a key for each frame or else for each thread.
std::vector<SelfAndTotal> sum_part(const Profile& profile, std::span<const Sample> samples,
                                   bool is_by_frame, const std::vector<uint32_t>& keys,
                                   uint32_t key_count);
std::vector<SelfAndTotal> sum_by_group(const Profile& profile, const Groups& groups);

// By node: whether it is part of the stack of a row of any event.
std::vector<bool> used_nodes(const Profile& profile);

// The profile's sampled stacks with each frame replaced by a key, and merged again.
struct KeyTree {
    NodeTable nodes;  // `frame` is the key
    std::vector<uint32_t> of_stack;

    // Adds a profile, and makes `of_stack` its. With `join_runs`, equal neighbours become one.
    void add(const Profile& profile, const std::vector<uint32_t>& key_of_frame,
             bool join_runs = false);
    // Every node but 0, parents first and siblings in the order of `rank_of_key`.
    std::vector<uint32_t> in_order(const std::vector<uint32_t>& rank_of_key) const;
};

// From `first` up to, but without, `end`.
std::vector<uint32_t> ids_between(uint32_t first, uint32_t end);

// The place of each text when all are sorted.
std::vector<uint32_t> rank_texts(const Texts& texts);

// For outputs that spell out each stack, with `bytes_of_frame` for a frame: refuses a profile that
// would come out absurdly large for its captures.
void check_spelled_size(const Profile& profile,
                        const std::function<size_t(uint32_t)>& bytes_of_frame);

}  // namespace ereport
