#pragma once

#include <string>

#include "report/profile/filter.h"

// A report's filters in SQL.
namespace ereport::fleet {

// For the table `segments`: what Filter::keeps_origin() keeps.
std::string segments_kept_by(const Filter& filter);

struct ThreadCondition {
    // For the table `threads`. It keeps at least what Filter::keeps_thread() does. Empty for all.
    std::string sql;
    // Whether the filter keeps all or none of those of one kind that `sql` keeps.
    bool holds_for_kinds = true;
};

ThreadCondition threads_kept_by(const Filter& filter);

}  // namespace ereport::fleet
