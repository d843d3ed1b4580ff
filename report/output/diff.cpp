#include "report/output/diff.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "format/base/text.h"
#include "format/base/units.h"
#include "report/output/table_json.h"
#include "report/profile/overview.h"

namespace ereport {
namespace {

std::string format_amount(const Profile& profile, double amount) {
    return profile.event->report.unit.format(std::llround(std::abs(amount)));
}

std::string format_ratio(double before, double after) {
    if (before == 0 || after == 0) {
        return before == after ? "unchanged" : before == 0 ? "new" : "gone";
    }
    return fmt::format("{:+.1f}%", 100 * (after - before) / before);
}

const char* verdict_on(const Change& change) {
    return !change.is_real() ? "noise" : change.growth() > 0 ? "grew" : "shrank";
}

void put_change(const Comparison& comparison, const Change& change, JsonWriter& json) {
    const std::string suffix(comparison.event->report.unit.column_suffix);
    json.put("name", change.of.shown);
    json.put("place", change.of.place);
    json.put("before" + suffix, std::llround(change.before));
    json.put("after" + suffix, std::llround(change.after));
    json.put("change" + suffix, std::llround(change.growth()));
    json.put("noise" + suffix, std::llround(std::min(change.noise, 1e18)));
    if (comparison.before.total > 0) {
        json.put("percent_of_before", std::round(1e4 * comparison.percent_of_growth(change)) / 1e4);
    }
    json.put("verdict", verdict_on(change));
}

}  // namespace

std::string describe_comparison(const Comparison& comparison) {
    const size_t real = std::ranges::count_if(comparison.changes, &Change::is_real);
    return fmt::format("{} {}{}; {} beyond {}", comparison.event->report.info_title,
                       format_ratio(comparison.before.total, comparison.after.total),
                       comparison.scale == 1 ? "" : ", scaled away",
                       real == 0 ? "no change" : count_of(real, "change"),
                       comparison.has_spread() ? "the spread of the runs" : "sampling noise");
}

std::string describe_side(const Profile& profile, const Comparison::Side& side) {
    if (side.runs > 1) {
        return fmt::format("{}: {}, {} {} in the mean", describe_origin(profile),
                           count_of(side.runs, "run"), format_amount(profile, side.total),
                           profile.event->report.amount_phrase);
    }
    return fmt::format("{}: {}", describe_origin(profile), describe_total(profile));
}

void write_diff(const Profile& before, const Profile& after, const Comparison& comparison,
                const TableOptions& options, size_t reserved_lines, OutputFile& output) {
    const Screen screen = Screen::of(output.fd());
    const auto write_line = [&](std::string_view title, const std::string& text) {
        if (!text.empty()) {
            output.write(fitted(std::string(title) + text, screen.columns) + '\n');
            ++reserved_lines;
        }
    };
    write_line("before: ", describe_side(before, comparison.before));
    write_line("        ", describe_span(before));
    write_line("after:  ", describe_side(after, comparison.after));
    write_line("        ", describe_span(after));
    write_line("", describe_comparison(comparison));
    output.write("\n");

    const size_t shown =
        options.rows_to_show(comparison.changes.size(), screen, reserved_lines + 1);
    const bool has_place = options.grouping.by <= Grouping::By::kLine;
    TextTable table({{options.sort_by_total.value_or(false) ? "TOTAL" : "SELF", true},
                     {"CHANGE", true},
                     {"BEFORE", true},
                     {"AFTER", true},
                     {"VERDICT", true},
                     {ecap::printable(options.grouping.title())},
                     {has_place ? "MODULE" : ""}});
    for (const Change& change : std::span(comparison.changes).first(shown)) {
        const bool grew = change.growth() >= 0;
        const Style style = !change.is_real() ? Style::kDim : grew ? Style::kRed : Style::kBlue;
        table.add({{(grew ? "+" : "-") + format_amount(after, change.growth()), style},
                   {format_ratio(change.before, change.after), style},
                   {format_amount(after, change.before)},
                   {format_amount(after, change.after)},
                   {verdict_on(change), style},
                   {change.of.shown},
                   {has_place ? change.of.place : "", Style::kDim}});
    }
    table.write(output, screen);
    write_rows_left_out(comparison.changes.size() - shown, output, screen);
}

void write_diff_json(const Profile& before, const Profile& after, const Comparison& comparison,
                     const TableOptions& options, std::optional<double> fail_above,
                     OutputFile& output) {
    const size_t shown = options.rows_to_show(comparison.changes.size(), {}, 0);
    write_json_document(output, [&](JsonWriter& json) {
        put_subject(after, options.grouping, json);
        json.put("sort", options.sort_by_total.value_or(false) ? "total" : "self");
        const auto put_side = [&](std::string_view key, const Profile& profile, size_t runs) {
            json.object(key, [&] {
                put_extent(profile, json);
                json.put("runs", runs);
            });
        };
        put_side("before", before, comparison.before.runs);
        put_side("after", after, comparison.after.runs);
        json.put("scale", comparison.scale);
        const auto fails = [&](const Change& change) {
            return fail_above && comparison.grew_above(change, *fail_above);
        };
        json.put("failed", std::ranges::any_of(comparison.changes, fails));
        json.array("rows", [&] {
            for (const Change& change : std::span(comparison.changes).first(shown)) {
                json.object({}, [&] {
                    put_change(comparison, change, json);
                    json.put("failed", fails(change));
                });
            }
        });
        json.put("rows_left_out", comparison.changes.size() - shown);
    });
}

}  // namespace ereport
