#include "report/output/tree.h"

#include <fmt/format.h>

#include <algorithm>

#include "format/base/units.h"
#include "report/output/table_json.h"
#include "report/output/top.h"
#include "report/profile/raw_profile.h"

namespace ereport {
namespace {

constexpr size_t kShareColumns = 6;
constexpr size_t kIndentColumns = 2;

// Only a fork indents, so that a long chain of calls stays on the screen.
class Indentation {
public:
    // For each row in turn.
    void move_to(const CallTree::Row& row) {
        forks_above_.resize(row.depth + 1);
        has_more_.resize(forks_above_.back());
        is_fork_ = !row.is_first || !row.is_last;
        if (is_fork_) {
            has_more_.push_back(!row.is_last);
        }
        forks_above_.push_back(has_more_.size());
    }

    // The innermost forks, where there is no room for all.
    std::string draw(size_t most_columns) const {
        const size_t hidden = has_more_.size() - columns(most_columns) / kIndentColumns;
        std::string text;
        for (size_t fork = hidden; fork < has_more_.size(); ++fork) {
            const bool is_own = is_fork_ && fork + 1 == has_more_.size();
            text += is_own                         ? (has_more_[fork] ? "├ " : "└ ")
                    : hidden > 0 && fork == hidden ? "… "
                                                   : (has_more_[fork] ? "│ " : "  ");
        }
        return text;
    }

    size_t columns(size_t most) const {
        return std::min(has_more_.size(), most / kIndentColumns) * kIndentColumns;
    }

private:
    // By depth, on the way to the current row.
    std::vector<size_t> forks_above_;
    // By fork: whether another branch is still to come.
    std::vector<bool> has_more_;
    bool is_fork_ = false;
};

std::string share_column(const Profile& profile, const Weight& part, bool with_heat,
                         const Screen& screen) {
    const TextTable::Cell cell = share_cell(part, profile.total, with_heat);
    return styled(fmt::format("{:>{}}  ", part.empty() ? "" : cell.text, kShareColumns), cell.style,
                  screen);
}

// The place goes first where the line is too long. `columns` of 0 is no limit.
std::string label(const std::string& name, const std::string& place, size_t columns,
                  const Screen& screen) {
    const bool shows_place =
        !place.empty() && (columns == 0 || name.size() + 2 + place.size() <= columns);
    return fitted(name, columns) + (shows_place ? "  " + styled(place, Style::kDim, screen) : "");
}

void write_left_out(const TreeOptions& options, const CallTree& tree, OutputFile& output,
                    const Screen& screen) {
    const auto write = [&](size_t count, const std::string& why) {
        if (count > 0) {
            const std::string text = fmt::format("({} more {})", ecap::format_count(count), why);
            output.write(styled(text, Style::kDim, screen) + '\n');
        }
    };
    write(tree.light_branches, fmt::format("below {}%; --min 0 shows all", options.least_percent));
    write(tree.deep_branches, fmt::format("past --depth {}", options.most_depth));
}

}  // namespace

void write_tree(const Profile& profile, const TreeOptions& options, const CallTree& tree,
                OutputFile& output) {
    const Screen screen = Screen::of(output.fd());
    write_heading(profile, output, screen);
    const std::string title =
        tree.frames.grouping().title() + (options.is_inverted ? ", THEN CALLERS" : "");
    output.write(
        styled(fmt::format("{1:>{0}}  {2:>{0}}  {3}", kShareColumns, "TOTAL", "SELF", title),
               Style::kBold, screen) +
        '\n');

    constexpr size_t kFigures = 2 * (kShareColumns + 2);
    constexpr size_t kNarrowest = 16;
    const size_t room =
        screen.columns == 0 ? 0 : std::max(screen.columns, kFigures + kNarrowest) - kFigures;
    const size_t most_indent = room == 0 ? SIZE_MAX : room / 2;
    Indentation indentation;
    // By depth. A place is shown where it differs from the row's above it in the tree.
    std::vector<std::string> places;
    uint64_t bytes = 0;
    for (const CallTree::Row& row : tree.rows) {
        indentation.move_to(row);
        places.resize(row.depth);
        places.push_back(row.groups->place(row.group));
        const std::string name = row.groups->name(row.group);
        const bool repeats = (row.depth > 0 && places[row.depth - 1] == places.back()) ||
                             name == places.back() || name.starts_with(places.back() + "+0x");
        const std::string line =
            share_column(profile, row.totals.total, false, screen) +
            share_column(profile, row.totals.self, true, screen) +
            styled(indentation.draw(most_indent), Style::kDim, screen) +
            label(name, repeats ? "" : places.back(),
                  room == 0 ? 0 : room - indentation.columns(most_indent), screen);
        check_repeated_text(bytes += line.size(), profile.input_bytes);
        output.write(line + '\n');
    }
    write_left_out(options, tree, output, screen);
}

void write_tree_json(const Profile& profile, const TreeOptions& options, const CallTree& tree,
                     OutputFile& output) {
    write_json_document(output, [&](JsonWriter& json) {
        put_subject(profile, options.grouping, json);
        put_extent(profile, json);
        json.put("inverted", options.is_inverted);
        std::vector<size_t> ids{0};
        size_t last_id = 0;
        uint64_t bytes = 0;
        json.array("rows", [&] {
            for (const CallTree::Row& row : tree.rows) {
                check_repeated_text(bytes += row.groups->name(row.group).size(),
                                    profile.input_bytes);
                ids.resize(row.depth + 1);
                json.object({}, [&] {
                    json.put("id", ++last_id);
                    json.put("parent", ids.back());
                    json.put("depth", row.depth);
                    put_group(profile, *row.groups, row.group, json);
                    put_totals(profile, row.totals, json);
                });
                ids.push_back(last_id);
            }
        });
        json.put("rows_left_out", tree.light_branches + tree.deep_branches);
    });
}

}  // namespace ereport
