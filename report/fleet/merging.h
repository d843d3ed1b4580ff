#pragma once

#include <string>
#include <vector>

#include "report/fleet/clickhouse/row_binary.h"

namespace ereport::fleet {

// How the engine makes one Measure of alike rows. That has the thread and the time of a real row,
// so ereport's own filters and hints apply to it as they would to that.
struct Merging {
    // What rows must share besides their stack.
    std::vector<std::string> keys;
    // The condition for a row that must stay as it is. Its Measure has an `ordinal`.
    std::string stays_apart;
    // The columns that are not all zero.
    bool has_cpu = false;
    bool has_values = false;
    bool has_spans = false;

    // All that a Measure has.
    std::string columns(Expressions replaced = {}) const;
    std::string group_by() const;
};

// For the rows of an event that can be rolled up.
Merging merging_of_sums(std::string_view event, std::vector<std::string> keys);

}  // namespace ereport::fleet
