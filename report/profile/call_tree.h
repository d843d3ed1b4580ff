#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "report/profile/filter.h"
#include "report/profile/totals.h"

namespace ereport {

struct TreeOptions {
    Grouping grouping;
    // Callers below their callees.
    bool is_inverted = false;
    // The function to start from, in place of the roots or the leaves.
    std::optional<Pattern> root;
    // Of all that the tree starts from.
    double least_percent = 1;
    // 0 is no limit.
    uint32_t most_depth = 0;
};

struct CallTree {
    struct Row {
        const Groups* groups = nullptr;
        uint32_t group = 0;
        uint32_t depth = 0;
        // Among the rows that have its parent.
        bool is_first = false;
        bool is_last = false;
        // Inverted, only a row at the top has a `self`.
        SelfAndTotal totals;
    };

    CallTree(const Profile& profile, const TreeOptions& options);
    CallTree(const CallTree&) = delete;
    CallTree& operator=(const CallTree&) = delete;

    Groups frames;
    // The first level, where the grouping is not of frames.
    std::optional<Groups> tasks;
    // Depth first, and the heaviest first.
    std::vector<Row> rows;
    // Too light, and too deep.
    size_t light_branches = 0;
    size_t deep_branches = 0;
};

}  // namespace ereport
