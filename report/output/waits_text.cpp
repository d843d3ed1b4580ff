#include "report/output/waits_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <span>

#include "format/base/text.h"
#include "format/base/units.h"
#include "report/profile/overview.h"

namespace ereport {
namespace {

using Row = WaitTable::Row;

constexpr size_t kUsualIdleRows = 5;
constexpr size_t kLongestShown = 3;
constexpr size_t kCallersShown = 6;
// Of the idle rows, the longest waits, and their headings.
constexpr size_t kLinesBelowTable = kUsualIdleRows + 3 * kLongestShown + 5;

std::string format_if_known(std::optional<uint64_t> nanoseconds) {
    return nanoseconds ? format_wait(*nanoseconds) : "-";
}

std::string describe_shares(const WaitTable& table) {
    std::map<Cause, uint64_t> by_cause;
    for (const Row& row : table.rows) {
        by_cause[row.cause] += row.is_idle ? 0 : row.sum.total_ns;
    }
    std::vector<std::pair<Cause, uint64_t>> causes(by_cause.begin(), by_cause.end());
    std::ranges::stable_sort(causes, std::greater(), &std::pair<Cause, uint64_t>::second);
    std::vector<std::string> shares;
    for (const auto& [cause, total_ns] : causes) {
        if (total_ns > table.busy.total_ns / 1000) {
            shares.push_back(fmt::format("{} {}", to_string(cause),
                                         format_share(total_ns, table.busy.total_ns)));
        }
    }
    return fmt::format("{}", fmt::join(shares, ", "));
}

// "site < its caller < ...", by the frames that are of the site's kind of code.
std::string describe_callers(const Profile& profile, uint32_t stack, uint32_t site) {
    const auto is_interpreted = [&](uint32_t frame) {
        return profile.modules[profile.function_of(frame).module].recorded.kind ==
               ecap::ModuleKind::kInterpreted;
    };
    std::vector<std::string> names{name_of_site(profile, site)};
    bool is_above = false;
    for (uint32_t node = stack; node != 0 && names.size() <= kCallersShown;
         node = profile.nodes[node].parent) {
        const uint32_t frame = profile.nodes[node].frame;
        const Function& function = profile.function_of(frame);
        if (is_above && is_interpreted(frame) == is_interpreted(site) &&
            (function.has_name() || !profile.function_of(site).has_name())) {
            names.push_back(profile.texts[function.name]);
        }
        is_above |= frame == site;
    }
    return fmt::format("{}", fmt::join(names, " < "));
}

class WaitsWriter {
public:
    WaitsWriter(const Profile& profile, const WaitTable& table, OutputFile& output)
        : profile_(profile), table_(table), output_(output), screen_(Screen::of(output.fd())) {}

    void write(const TableOptions& options, size_t reserved_lines) {
        for (const std::string& text :
             {describe_origin(profile_), describe_span(profile_),
              fmt::format("{}, {} in all, besides {} of idle waiting",
                          count_of(table_.busy.count, kWaitEvent.report.noun),
                          format_wait(table_.busy.total_ns), format_wait(table_.idle.total_ns)),
              describe_shares(table_)}) {
            reserved_lines += write_line(text);
        }
        const auto first_idle = std::ranges::find(table_.rows, true, &Row::is_idle);
        const std::span busy(table_.rows.begin(), first_idle);
        const std::span idle(first_idle, table_.rows.end());
        write_rows(busy,
                   options.rows_to_show(busy.size(), screen_, reserved_lines + kLinesBelowTable),
                   "SHARE", table_.busy);
        write_longest(busy);
        write_rows(idle,
                   options.limit ? options.rows_to_show(idle.size(), {}, 0)
                                 : std::min(idle.size(), kUsualIdleRows),
                   "IDLE", table_.idle);
    }

private:
    // Returns the number of lines.
    size_t write_line(const std::string& text, Style style = Style::kPlain) {
        if (!text.empty()) {
            output_.write(styled(fitted(text, screen_.columns), style, screen_) + '\n');
        }
        return text.empty() ? 0 : 1;
    }

    void write_rows(std::span<const Row> rows, size_t shown, std::string title,
                    const WaitSum& whole) {
        if (rows.empty()) {
            return;
        }
        const Grouping& grouping = table_.groups.grouping();
        std::vector<TextTable::Column> columns{
            {std::move(title), true}, {"TOTAL", true}, {"COUNT", true}, {"P99", true},
            {"LONGEST", true},        {"CAUSE"},       {"ENDED BY"}};
        if (!grouping.is_of_waits()) {
            columns.insert(columns.end() - 1, {grouping.by == Grouping::By::kLine
                                                   ? "CALL SITE"
                                                   : ecap::printable(grouping.title())});
        }
        TextTable text(std::move(columns));
        for (const Row& row : rows.first(shown)) {
            const std::string locks = describe_locks(profile_, row);
            std::vector<TextTable::Cell> cells{
                share_cell({0, row.sum.total_ns}, {0, whole.total_ns}, !row.is_idle),
                {format_wait(row.sum.total_ns)},
                {std::to_string(row.sum.count)},
                {format_if_known(row.p99_ns)},
                {format_if_known(row.longest_ns)},
                {std::string(to_string(row.cause)) + (locks.empty() ? "" : ": " + locks)},
                {describe_wakers(profile_, row), Style::kDim}};
            if (!grouping.is_of_waits()) {
                cells.insert(cells.end() - 1, {table_.groups.name(row.group)});
            }
            text.add(std::move(cells));
        }
        output_.write("\n");
        text.write(output_, screen_);
        write_rows_left_out(rows.size() - shown, output_, screen_);
    }

    // The longest of each row, so that one stall of many threads does not fill the list.
    void write_longest(std::span<const Row> rows) {
        std::vector<const EndedWaits*> longest;
        for (const Row& row : rows) {
            if (row.longest) {
                longest.push_back(row.longest);
            }
        }
        std::ranges::stable_sort(longest, std::greater(), [](const EndedWaits* waits) {
            return waits->sum.longest.length_ns;
        });
        longest.resize(std::min(longest.size(), kLongestShown));
        if (!longest.empty()) {
            output_.write("\n");
            write_line("The longest, each of another row", Style::kBold);
        }
        for (const EndedWaits* waits : longest) {
            write_one(*waits);
        }
    }

    void write_one(const EndedWaits& waits) {
        const Texts& texts = profile_.texts;
        const Thread& thread = profile_.threads[waits.thread];
        std::string labels;
        for (const Source::Label& label : profile_.request_labels[thread.labels]) {
            labels += fmt::format(" {}={}", texts[label.key], texts[label.value]);
        }
        write_line(fmt::format("{:>7}  {}{}, from {:.3f} s after the start, in {} ({}){}",
                               format_wait(waits.sum.longest.length_ns), to_string(thread.cause),
                               thread.lock != 0 ? ": " + texts[thread.lock] : "",
                               start_in_seconds(waits), texts[thread.name], thread.tid, labels));
        write_line(
            fmt::format("{:9}at {}", "", describe_callers(profile_, waits.stack, waits.site)));
        if (waits.by == ecap::EndedBy::kThread) {
            write_line(fmt::format(
                "{:9}ended by {} ({}){}", "", texts[waits.waker_name], waits.waker_tid,
                waits.waker_site != 0
                    ? " at " + describe_callers(profile_, waits.waker_stack, waits.waker_site)
                    : ""));
        } else if (waits.by != ecap::EndedBy::kUnknown) {
            write_line(fmt::format("{:9}ended by {}", "", describe_waker(profile_, waits)));
        }
    }

    const Profile& profile_;
    const WaitTable& table_;
    OutputFile& output_;
    Screen screen_;
};

}  // namespace

double start_in_seconds(const EndedWaits& waits) {
    return static_cast<double>(static_cast<int64_t>(waits.sum.longest.start_ns)) / 1e9;
}

std::string format_wait(uint64_t nanoseconds) {
    const double ms = static_cast<double>(nanoseconds) / 1e6;
    return ms < 0.9995  ? fmt::format("{:.0f} us", ms * 1e3)
           : ms < 99.95 ? fmt::format("{:.{}f} ms", ms, ms < 9.995 ? 2 : 1)
                        : ecap::format_duration(nanoseconds);
}

void write_waits(const Profile& profile, const WaitTable& table, const TableOptions& options,
                 size_t reserved_lines, OutputFile& output) {
    WaitsWriter(profile, table, output).write(options, reserved_lines);
}

}  // namespace ereport
