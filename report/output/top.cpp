#include "report/output/top.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "format/base/text.h"
#include "format/base/units.h"
#include "record/model/counter.h"
#include "report/output/table_json.h"
#include "report/profile/ages.h"
#include "report/profile/counters.h"
#include "report/profile/overview.h"
#include "report/profile/totals.h"

namespace ereport {
namespace {

uint64_t figure_of(const SelfAndTotal& totals, const EventReport& report, bool by_total) {
    const uint64_t step = report.unit.step;
    const Weight& weight = report.sorts_by_total || by_total ? totals.total : totals.self;
    return report.is_periodic() ? totals.self.count : (weight.amount + step / 2) / step;
}

// The quotient of two counters, for each group.
class Ratios {
public:
    Ratios(const Profile& profile, const Groups& groups) {
        const auto sum = [&](const EventType& type) {
            return sum_part(profile, profile.rows_of(type), groups.grouping().is_of_frames(),
                            groups.members(), groups.size());
        };
        if (const std::optional<RatioEvents> events = ratio_of(profile)) {
            above_ = sum(*events->numerator);
            below_ = sum(*events->denominator);
            overall_ =
                divide(sum_of(profile, *events->numerator), sum_of(profile, *events->denominator));
        }
    }

    bool empty() const { return below_.empty(); }
    std::optional<double> overall() const { return overall_; }
    std::optional<double> of(uint32_t group, bool by_total) const {
        const auto measure = by_total ? &SelfAndTotal::total : &SelfAndTotal::self;
        return empty() ? std::nullopt : divide(above_[group].*measure, below_[group].*measure);
    }

private:
    // The two are sampled apart, so a quotient of few samples would be mostly chance.
    static std::optional<double> divide(const Weight& above, const Weight& below) {
        constexpr uint64_t kFewestSamples = 10;
        return below.count >= kFewestSamples && below.amount != 0
                   ? std::optional(static_cast<double>(above.amount) /
                                   static_cast<double>(below.amount))
                   : std::nullopt;
    }

    std::vector<SelfAndTotal> above_;
    std::vector<SelfAndTotal> below_;
    std::optional<double> overall_;
};

void put_ratio(std::string_view prefix, std::optional<double> ratio, JsonWriter& json) {
    if (ratio) {
        json.put(std::string(prefix).append(erecord::kCounterRatio.key),
                 std::round(*ratio * 1e3) / 1e3);
    }
}

// The columns between the shares and the name.
std::vector<TextTable::Column> figure_columns(const EventType& type) {
    const EventReport& report = type.report;
    std::vector<TextTable::Column> columns{
        {std::string(report.is_periodic() ? "SAMPLES" : report.unit.step_title), true}};
    if (report.is_estimated()) {
        columns.push_back({"BLOCKS", true});
    }
    if (is_held(type)) {
        columns.push_back({"AGE", true});
    }
    return columns;
}

// `ages` is null for an event that has none.
std::vector<TextTable::Cell> figure_cells(const SelfAndTotal& totals, const MeanAges* ages,
                                          const EventReport& report, bool by_total) {
    if (!report.is_estimated()) {
        return {{std::to_string(figure_of(totals, report, by_total))}};
    }
    const Weight& weight = by_total ? totals.total : totals.self;
    std::vector<TextTable::Cell> cells{{report.unit.format(weight.amount)},
                                       {std::to_string(weight.count)}};
    if (ages) {
        const std::optional<uint64_t> age_ns = by_total ? ages->total_ns : ages->self_ns;
        cells.push_back({age_ns ? ecap::format_duration(*age_ns) : "-"});
    }
    return cells;
}

std::vector<MeanAges> ages_if_held(const Profile& profile, const Groups& groups) {
    return is_held(*profile.event) ? mean_ages(profile, groups) : std::vector<MeanAges>();
}

void put_ages(const MeanAges& ages, JsonWriter& json) {
    if (ages.self_ns) {
        json.put("self_age_ns", *ages.self_ns);
    }
    if (ages.total_ns) {
        json.put("total_age_ns", *ages.total_ns);
    }
}

std::vector<uint32_t> heaviest_first(const Profile& profile, const Groups& groups,
                                     const std::vector<SelfAndTotal>& totals,
                                     const TableOptions& options) {
    const bool by_total = options.sort_by_total.value_or(profile.event->report.sorts_by_total);
    std::vector<uint32_t> ids;
    for (uint32_t id = 0; id < totals.size(); ++id) {
        if (!totals[id].total.empty()) {
            ids.push_back(id);
        }
    }
    const std::vector<uint32_t> ranks = rank_texts(profile.texts);
    std::ranges::sort(ids, {}, [&](uint32_t id) {
        const uint64_t self = ~totals[id].self.amount;
        const uint64_t total = ~totals[id].total.amount;
        const Group& group = groups[id];
        return std::tuple(by_total ? total : self, by_total ? self : total, ranks[group.name],
                          group.number, ranks[profile.modules[group.module].name],
                          ranks[group.file], id);
    });
    return ids;
}

}  // namespace

size_t TableOptions::rows_to_show(size_t rows, const Screen& screen, size_t other_lines) const {
    constexpr size_t kFewestRows = 10;
    if (limit || screen.rows == 0) {
        return limit.value_or(0) == 0 ? rows : std::min(rows, limit.value_or(0));
    }
    // Besides the titles, the line about the rest, and the shell's prompt.
    const size_t taken = other_lines + 3;
    return std::min(rows, std::max(screen.rows, taken + kFewestRows) - taken);
}

TextTable::Cell share_cell(const Weight& part, const Weight& whole, bool with_heat) {
    const Style heat = part.amount >= whole.amount / 10   ? Style::kRed
                       : part.amount >= whole.amount / 50 ? Style::kYellow
                                                          : Style::kPlain;
    return {format_share(part.amount, whole.amount), with_heat ? heat : Style::kPlain};
}

size_t write_heading(const Profile& profile, OutputFile& output, const Screen& screen,
                     const std::string& more) {
    const std::string stacks = profile.samples().empty() ? "" : ", " + describe_stacks(profile);
    size_t lines = 0;
    for (const std::string& line : {describe_origin(profile), describe_span(profile),
                                    describe_total(profile) + stacks, more}) {
        if (!line.empty()) {
            output.write(fitted(line, screen.columns) + '\n');
            ++lines;
        }
    }
    output.write("\n");
    return lines + 1;
}

void write_rows_left_out(size_t count, OutputFile& output, const Screen& screen) {
    if (count > 0) {
        const std::string text =
            fmt::format("({} more; -n 0 shows all)", ecap::format_count(count));
        output.write(styled(text, Style::kDim, screen) + '\n');
    }
}

void write_top(const Profile& profile, const TableOptions& options, size_t reserved_lines,
               OutputFile& output) {
    const Screen screen = Screen::of(output.fd());
    const EventReport& report = profile.event->report;
    const bool by_total = options.sort_by_total.value_or(report.sorts_by_total);
    const Groups groups(profile, options.grouping);
    const Ratios ratios(profile, groups);
    const std::optional<double> overall = ratios.overall();
    reserved_lines += write_heading(
        profile, output, screen,
        overall ? fmt::format("{:.2f} {}", *overall, erecord::kCounterRatio.phrase) : "");
    const std::vector<SelfAndTotal> totals = sum_by_group(profile, groups);
    const std::vector<uint32_t> ids = heaviest_first(profile, groups, totals, options);
    const size_t shown = options.rows_to_show(ids.size(), screen, reserved_lines);
    const std::vector<MeanAges> ages = ages_if_held(profile, groups);
    std::vector<TextTable::Column> columns = figure_columns(*profile.event);
    columns.insert(columns.begin(), {{"SELF", true}, {"TOTAL", true}});
    if (!ratios.empty()) {
        columns.push_back({std::string(erecord::kCounterRatio.title), true});
    }
    columns.push_back({ecap::printable(options.grouping.title())});
    columns.push_back({std::string(groups.place_title())});
    TextTable table(std::move(columns));
    for (size_t row = 0; row < shown; ++row) {
        const uint32_t id = ids[row];
        std::vector<TextTable::Cell> cells =
            figure_cells(totals[id], ages.empty() ? nullptr : &ages[id], report, by_total);
        if (const std::optional<double> ratio = ratios.of(id, by_total); !ratios.empty()) {
            cells.push_back({ratio ? fmt::format("{:.2f}", *ratio) : "-"});
        }
        cells.insert(cells.begin(), {share_cell(totals[id].self, profile.total, true),
                                     share_cell(totals[id].total, profile.total, false)});
        cells.push_back({groups.name(id)});
        cells.push_back({groups.place(id), Style::kDim});
        table.add(std::move(cells));
    }
    table.write(output, screen);
    write_rows_left_out(ids.size() - shown, output, screen);
}

void write_top_json(const Profile& profile, const TableOptions& options, OutputFile& output) {
    const Groups groups(profile, options.grouping);
    const std::vector<SelfAndTotal> totals = sum_by_group(profile, groups);
    const std::vector<uint32_t> ids = heaviest_first(profile, groups, totals, options);
    const size_t shown = options.rows_to_show(ids.size(), {}, 0);
    const std::vector<MeanAges> ages = ages_if_held(profile, groups);
    const Ratios ratios(profile, groups);
    write_json_document(output, [&](JsonWriter& json) {
        put_subject(profile, options.grouping, json);
        put_extent(profile, json);
        put_ratio("", ratios.overall(), json);
        json.array("rows", [&] {
            for (const uint32_t id : std::span(ids).first(shown)) {
                json.object({}, [&] {
                    put_group(profile, groups, id, json);
                    put_totals(profile, totals[id], json);
                    put_ages(ages.empty() ? MeanAges() : ages[id], json);
                    put_ratio("self_", ratios.of(id, false), json);
                    put_ratio("total_", ratios.of(id, true), json);
                });
            }
        });
        json.put("rows_left_out", ids.size() - shown);
    });
}

}  // namespace ereport
