#pragma once

#include <cstddef>
#include <optional>

#include "report/output/output_file.h"
#include "report/output/text_table.h"
#include "report/profile/grouping.h"

namespace ereport {

struct TableOptions {
    Grouping grouping;
    // Unset, it is as the event's type says.
    std::optional<bool> sort_by_total;
    // 0 is all rows. Unset, it is what fits on a terminal, or all elsewhere.
    std::optional<size_t> limit;

    // How many of `rows` to show on a screen that has `other_lines` on it too.
    size_t rows_to_show(size_t rows, const Screen& screen, size_t other_lines) const;
};

// Coloured by its size, `with_heat`.
TextTable::Cell share_cell(const Weight& part, const Weight& whole, bool with_heat);

// What a profile is of, with `more` after its total, and a blank line. Returns the number of lines.
size_t write_heading(const Profile& profile, OutputFile& output, const Screen& screen,
                     const std::string& more = "");

// The line under a table that was cut short. Nothing where it was not.
void write_rows_left_out(size_t count, OutputFile& output, const Screen& screen);

// `reserved_lines` of a terminal are left for warnings.
void write_top(const Profile& profile, const TableOptions& options, size_t reserved_lines,
               OutputFile& output);
void write_top_json(const Profile& profile, const TableOptions& options, OutputFile& output);

}  // namespace ereport
