#include "report/output/diff.h"

#include <algorithm>
#include <cctype>

#include "report/cli/commands.h"
#include "report/cli/report_options.h"
#include "report/output/page.h"
#include "report/profile/warnings.h"

namespace ereport {
namespace {

bool names_a_page(std::string path) {
    std::ranges::transform(path, path.begin(), [](unsigned char c) { return std::tolower(c); });
    return path.ends_with(".html") || path.ends_with(".htm");
}

// A command's duration is its result, but a service's is only how long someone watched it.
bool were_watched_unequally(const Profile& before, const Profile& after) {
    const uint64_t shorter = std::min(before.duration_ns(), after.duration_ns());
    const uint64_t longer = std::max(before.duration_ns(), after.duration_ns());
    return longer - shorter > shorter / 10 &&
           !after.captures.front().origin.target.starts_with("command");
}

std::vector<Warning> warnings_about_both(const Profile& before, const Profile& after,
                                         bool normalize) {
    std::vector<Warning> warnings;
    for (const Profile* side : {&before, &after}) {
        for (const Warning& warning : warnings_about(*side)) {
            warnings.push_back(
                {(side == &before ? "before: " : "after: ") + warning.message, warning.hint});
        }
    }
    if (!normalize && were_watched_unequally(before, after)) {
        warnings.push_back({"the two captures are of different lengths",
                            "to compare shares of the CPU time instead, add --normalize"});
    }
    return warnings;
}

int run(CommandLine& line) {
    std::string before_path;
    std::string after_path;
    bool normalize = false;
    ReportOptions options(line);
    line.positional("BEFORE", before_path, "A capture; several merge as <(cat old/*.ecap)");
    line.positional("AFTER", after_path, "Likewise");
    options.take_table_options();
    line.flag("--normalize", normalize, "Scale BEFORE to the CPU time of AFTER");
    options.parse();
    options.set_captures({before_path, after_path});
    const TableOptions& table = options.table();
    const bool as_page = names_a_page(options.output_path());
    if (as_page && table.grouping.by != Grouping::By::kFunction) {
        throw line.usage_error("the page compares functions only",
                               "leave out --by, or -o for a table");
    }

    OutputFile output = options.open_output();
    const Profile before = options.load({before_path}, {});
    const Profile after = options.load({after_path}, {});
    const Comparison comparison =
        compare(before, after, table.grouping, table.sort_by_total.value_or(false), normalize);
    const std::vector<Warning> warnings = warnings_about_both(before, after, normalize);
    if (as_page) {
        write_diff_page(before, after, comparison, output);
    } else {
        write_diff(before, after, comparison, table, lines_taken_by(warnings), output);
    }
    output.commit();
    print_warnings(warnings);
    const int status = options.exit_status(before);
    return status != 0 ? status : options.exit_status(after);
}

}  // namespace

const Command kDiff{"diff", "Show what grew and what shrank, as a table or a page",
                    "  ereport diff before.ecap after.ecap\n"
                    "  ereport diff before.ecap after.ecap -o diff.html\n"
                    "  ereport diff --normalize --sort total monday.ecap friday.ecap\n",
                    run};

}  // namespace ereport
