#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <set>

#include "format/base/text.h"
#include "report/base/exit_status.h"
#include "report/cli/commands.h"
#include "report/cli/report_options.h"
#include "report/output/diff.h"
#include "report/output/page.h"
#include "report/profile/overview.h"
#include "report/profile/profile_warnings.h"

namespace ereport {
namespace {

constexpr const char* kOneRunHint =
    "a busy or throttled machine also changes one run; a folder of five runs a side tells that "
    "apart";

bool names_a_page(const std::string& path) {
    const std::string name = ecap::lower_case(path);
    return name.ends_with(".html") || name.ends_with(".htm");
}

// A command's duration is its result, but a service's is only how long someone watched it.
std::optional<std::string> how_sides_differ(const Profile& before, const Profile& after,
                                            const Comparison& comparison, bool is_cut_in_time) {
    if (after.first_capture().origin.target.starts_with("command") && !is_cut_in_time) {
        // The files of one rotation are one run.
        const auto summed_runs = [](const Profile& side) -> size_t {
            std::set<uint64_t> ids;
            for (const size_t id : side.coverage.captures) {
                ids.insert(side.captures[id].recording_id);
            }
            return side.has_runs ? 1 : ids.size();
        };
        if (summed_runs(before) == summed_runs(after)) {
            return std::nullopt;
        }
        return fmt::format("this compares {} with {}", count_of(summed_runs(before), "run"),
                           summed_runs(after));
    }
    if (is_held(*after.event)) {
        return std::nullopt;
    }
    const auto [shorter, longer] =
        std::minmax({before.coverage.duration_ns / comparison.before.runs,
                     after.coverage.duration_ns / comparison.after.runs});
    if (longer - shorter <= shorter / 10) {
        return std::nullopt;
    }
    return "the two captures are of different lengths";
}

// What the command line says of the two sides.
struct SideOptions {
    std::vector<std::string> paths;
    std::vector<std::string> before;
    std::vector<std::string> after;

    bool is_one_input() const { return !before.empty(); }
    bool is_cut_in_time() const {
        const auto is_span = [](const std::string& part) { return part.find('=') == part.npos; };
        return std::ranges::any_of(before, is_span) || std::ranges::any_of(after, is_span);
    }
};

void check_sides(const SideOptions& sides, bool has_database, const CommandLine& line) {
    if (sides.before.empty() != sides.after.empty() || (has_database && !sides.is_one_input())) {
        throw line.usage_error(has_database ? "with --db, diff needs both --before and --after"
                                            : "--before and --after go together",
                               "write --before version=1 --after version=2");
    }
    if (!sides.is_one_input() && sides.paths.size() != 2) {
        throw line.usage_error(
            fmt::format("diff takes BEFORE and AFTER, not {}",
                        count_of(sides.paths.size(), "capture")),
            "name a folder for a side of several, or split one input with --before and --after");
    }
}

// A folder holds runs, and so does a label. A span of time is one piece, whoever recorded it.
std::pair<Profile, Profile> load_sides(const SideOptions& sides, const ReportOptions& options) {
    const LoadOptions before = narrowed(options.load_options(), sides.before, "--before");
    LoadOptions after = narrowed(options.load_options(), sides.after, "--after");
    const auto load_both = [&](Inputs& first, Detail first_detail, Inputs& second,
                               Detail second_detail) {
        Profile earlier = options.load(first, before, first_detail);
        after.event = earlier.event;
        return std::pair(std::move(earlier), options.load(second, after, second_detail));
    };
    if (sides.is_one_input()) {
        Inputs inputs = options.open_inputs(sides.paths);
        if (inputs.files) {
            inputs.files->keep_pipes();
        }
        const Detail detail{.recording = !sides.is_cut_in_time()};
        return load_both(inputs, detail, inputs, detail);
    }
    const std::vector<std::string> paths = captures_or_default(sides.paths);
    Inputs first = options.open_inputs({paths.front()});
    Inputs second = options.open_inputs({paths.back()});
    return load_both(first, {.recording = first.files->has_folder()}, second,
                     {.recording = second.files->has_folder()});
}

// A gate that has nothing to judge must not pass.
void refuse_empty_side(const Profile& side, std::string_view name) {
    if (side.total.amount == 0) {
        print_warnings(warnings_about(side));
        throw ecap::Error(fmt::format("--fail-above: {} has no samples to judge", name),
                          "`ereport info` shows what the captures hold");
    }
}

bool fails_gate(const Comparison& comparison, double percent) {
    const char* const finer_hint = comparison.event->report.is_estimated()
                                       ? "record with a smaller --alloc-interval"
                                       : "record for longer, or with a higher -F";
    const auto fails = [&](const Change& change) { return comparison.grew_above(change, percent); };
    const auto worst = std::ranges::find_if(comparison.changes, fails);
    const auto in_doubt = std::ranges::find_if(comparison.changes, [&](const Change& change) {
        return comparison.percent_of_growth(change) > percent;
    });
    if (worst == comparison.changes.end() && in_doubt != comparison.changes.end()) {
        ecap::print_message(
            "ereport",
            fmt::format("--fail-above {}: passes, but cannot tell whether {} grew by {:.1f}% of "
                        "BEFORE's total or only by noise",
                        percent, in_doubt->of.shown, comparison.percent_of_growth(*in_doubt)),
            in_doubt->spread < in_doubt->noise ? finer_hint
                                               : "the runs are too few or too unlike; record "
                                                 "five or more a side, on a quiet machine");
    }
    if (worst != comparison.changes.end()) {
        const size_t others = std::count_if(worst + 1, comparison.changes.end(), fails);
        ecap::print_message(
            "ereport",
            fmt::format("--fail-above {}: {} grew by {:.1f}% of BEFORE's total{}", percent,
                        worst->of.shown, comparison.percent_of_growth(*worst),
                        others > 0 ? fmt::format(", and {} passed the limit too",
                                                 count_of(others, "more row"))
                                   : ""),
            comparison.has_spread() ? "" : kOneRunHint);
    }
    return worst != comparison.changes.end();
}

std::vector<Warning> warnings_about_both(const Profile& before, const Profile& after,
                                         const std::optional<std::string>& difference,
                                         std::vector<Warning> (*about)(const Profile&)) {
    std::vector<Warning> warnings;
    for (const Profile* side : {&before, &after}) {
        for (const Warning& warning : about(*side)) {
            warnings.push_back({(side == &before ? "before: " : "after: ") + warning.message,
                                warning.hint, warning.is_minor});
        }
    }
    if (difference) {
        warnings.push_back(
            {*difference,
             fmt::format("to compare shares of the {} instead, add --normalize",
                         is_default(*after.event) ? after.event->report.info_title : "total")});
    }
    return warnings;
}

int run(CommandLine& line) {
    SideOptions sides;
    bool normalize = false;
    std::string limit;
    ReportOptions options(line);
    line.positional("CAPTURE", sides.paths,
                    "BEFORE and AFTER, each a capture or a folder of runs; or all that --before "
                    "and --after split");
    options.take_table_options();
    options.take_event("Compare {description}");
    line.flag("--normalize", normalize, "Scale BEFORE to the total of AFTER");
    line.option("--fail-above", "PERCENT", limit,
                "Exit 4 if a row grew by more than this share of BEFORE's total, and than noise");
    line.option("--before", "FILTER", sides.before, "KEY=VALUE, which is repeatable, or T..T");
    line.option("--after", "FILTER", sides.after, "Likewise");
    options.parse();
    check_sides(sides, options.has_database(), line);
    const std::optional<double> fail_above =
        limit.empty() ? std::optional<double>() : parse_share(limit, "--fail-above", 10'000);
    TableOptions table = options.table();
    const bool as_page = names_a_page(options.output_path()) && !options.wants_json();
    if (as_page && table.grouping.by != Grouping::By::kFunction) {
        throw line.usage_error("the page compares functions only",
                               "leave out --by, or -o for a table");
    }

    OutputFile output = options.open_output();
    const std::pair<Profile, Profile> both = load_sides(sides, options);
    const Profile& before = both.first;
    const Profile& after = both.second;
    table.sort_by_total = table.sort_by_total.value_or(after.event->report.sorts_by_total);
    options.check_patterns({&before, &after});
    if (fail_above) {
        refuse_empty_side(before, "BEFORE");
        refuse_empty_side(after, "AFTER");
    }
    const Comparison comparison =
        compare(before, after, {table.grouping, table.sort_by_total.value_or(false), normalize});
    const std::optional<std::string> difference =
        normalize ? std::nullopt
                  : how_sides_differ(before, after, comparison, sides.is_cut_in_time());
    const TimeRange& times = options.load_options().times;
    const bool cuts_runs = (times.from.is_offset() || times.to.is_offset()) && before.has_runs &&
                           before.first_capture().origin.target.starts_with("command");
    const auto warnings = [&](auto about) {
        std::vector<Warning> all = warnings_about_both(before, after, difference, about);
        if (cuts_runs) {
            all.push_back({"--from and --to count from a side's first run, and not from each",
                           "to leave out each run's start-up, use --ignore or --focus"});
        }
        return all;
    };
    const bool was_read = write_output(output, [&] {
        if (as_page) {
            write_diff_page(before, after, comparison, warnings(notices_about), output);
        } else if (options.wants_json()) {
            write_diff_json(before, after, comparison, table, fail_above, output);
        } else {
            write_diff(before, after, comparison, table, lines_taken_by(warnings(warnings_about)),
                       output);
        }
    });
    print_warnings(warnings(was_read ? warnings_about : warnings_about_losses));
    if (fail_above && fails_gate(comparison, *fail_above)) {
        return kExitGrew;
    }
    const int status = options.exit_status(before);
    return status != 0 ? status : options.exit_status(after);
}

}  // namespace

const Subcommand kDiff{
    "diff", "Show what grew and what shrank, as a table or a page",
    "  ereport diff before.ecap after.ecap\n"
    "  ereport diff before.ecap after.ecap -o diff.html\n"
    "  ereport diff --fail-above 5 old-runs/ new-runs/\n"
    "  ereport diff rotated/ --before 13:55..14:00 --after 14:03..14:08\n"
    "  ereport diff -e live night.ecap --before ..10m --after ..60m\n"
    "  ereport diff fleet/ --before version=1 --after version=2 --normalize\n"
    "  ereport diff --db http://db1:8123 --before version=41 --after version=42\n",
    run};

}  // namespace ereport
