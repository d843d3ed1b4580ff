#include <fmt/format.h>

#include <algorithm>

#include "format/base/text.h"
#include "report/cli/commands.h"
#include "report/cli/filter_options.h"
#include "report/cli/report_options.h"
#include "report/output/waits_text.h"
#include "report/profile/profile_warnings.h"

namespace ereport {
namespace {

// In the order of WaitTable::Order.
constexpr std::string_view kOrders[] = {"total", "longest", "p99", "count"};

WaitTable::Order parse_order(std::string_view text, const CommandLine& line) {
    const auto* found = std::ranges::find(kOrders, ecap::lower_case(ecap::trimmed(text)));
    if (found == std::end(kOrders)) {
        throw line.usage_error(fmt::format("--sort: cannot sort by '{}'", text),
                               "choose total, longest, p99 or count");
    }
    return static_cast<WaitTable::Order>(found - kOrders);
}

int run(CommandLine& line) {
    std::string sort = "total";
    std::string limit;
    ReportOptions options(line);
    options.take_captures();
    options.take_grouping(
        fmt::format(
            "Besides the cause: the call site's line (default), function, file or module; or {}",
            Grouping::kOfSamples),
        "line");
    options.take_json();
    line.option("--sort", "WHAT", sort, "total (default), longest, p99 or count");
    line.option("-n,--limit", "N", limit, "Rows to show, 0 for all; default what fits a terminal");
    options.always_weigh_by(&kWaitEvent);
    options.parse();
    const WaitTable::Order order = parse_order(sort, line);
    TableOptions wanted = options.table();
    if (!limit.empty()) {
        wanted.limit = parse_number(limit, "--limit");
    }
    OutputFile output = options.open_output();
    Profile profile = options.load({.thread = true, .labels = true, .ended_waits = true});
    if (std::ranges::count(profile.ended_waits, 0U, &EndedWaits::length_class) != 0) {
        profile.request_warnings.push_back(
            {"a capture has only the sums of its waits, and so no lengths, locks or wakers",
             "record with a newer erecord"});
    }
    const WaitTable table(profile, wanted.grouping, order);
    const uint64_t whole_ns = table.busy.total_ns + table.idle.total_ns;
    if (profile.total.amount > whole_ns + whole_ns / 100 ||
        !std::ranges::all_of(profile.captures, &ecap::CaptureSummary::intact)) {
        profile.request_warnings.push_back(
            {"waits that were going on where the input breaks off are in no row",
             "`ereport top -e waits --by cause` has their time; a recorder that is stopped by "
             "Ctrl-C "
             "writes them"});
    }
    return options.report(profile, output, [&] {
        if (options.wants_json()) {
            write_waits_json(profile, table, wanted, output);
        } else {
            write_waits(profile, table, wanted, lines_taken_by(warnings_about(profile)), output);
        }
    });
}

}  // namespace

const Subcommand kWaits{"waits", "Show why threads wait, for how long at worst, and who ends it",
                        "  ereport waits night.ecap\n"
                        "  ereport waits --min-wait 100ms\n"
                        "  ereport waits --by lock --cause lock\n"
                        "  ereport waits --label route=/cart --sort p99\n",
                        run};

}  // namespace ereport
