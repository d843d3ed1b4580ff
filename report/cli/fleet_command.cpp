#include <fmt/format.h>

#include "format/base/text.h"
#include "format/base/units.h"
#include "report/base/exit_status.h"
#include "report/cli/actions.h"
#include "report/cli/fleet_push.h"
#include "report/cli/progress.h"
#include "report/fleet/prune.h"
#include "report/fleet/push/follower.h"
#include "report/fleet/terms.h"
#include "report/input/clock_time.h"
#include "report/output/fleet_status.h"
#include "report/profile/overview.h"

namespace ereport {
namespace {

int init(CommandLine& line) {
    const std::vector<std::string> urls =
        parse_with_databases(line, "A server; repeat it for each shard");
    const bool is_new = fleet::Fleet::initialize(urls);
    ecap::print_message("ereport",
                        fmt::format("{} a fleet of {}", is_new ? "made" : "this already is",
                                    count_of(urls.size(), "shard")));
    return kExitSuccess;
}

int status(CommandLine& line) {
    bool as_json = false;
    line.flag("--json", as_json, "For scripts");
    fleet::Fleet fleet(parse_with_databases(line));
    OutputFile output("-");
    (as_json ? write_fleet_status_json : write_fleet_status)(read_status(fleet), output);
    output.commit();
    return kExitSuccess;
}

// 0 for an empty text, which keeps all.
uint32_t first_day_within(const std::string& text, std::string_view option,
                          const CommandLine& line) {
    if (text.empty()) {
        return 0;
    }
    uint64_t age_ns = 0;
    try {
        age_ns = ecap::parse_duration(text, option).count();
    } catch (const ecap::Error& error) {
        throw line.usage_error(error.what(), fmt::format("write {} 30d", option));
    }
    // A bare 30 would be seconds, and 3m is not months.
    if (age_ns < fleet::start_of_day(1)) {
        throw line.usage_error(
            fmt::format("{}: {} is less than a day", option, ecap::trimmed(text)),
            fmt::format("write {} 30d", option));
    }
    const uint64_t now_ns = fleet::unix_now_ns();
    return fleet::day_of(now_ns - std::min(now_ns, age_ns));
}

int prune(CommandLine& line) {
    std::string keep;
    std::string keep_detail;
    bool is_dry_run = false;
    line.option("--keep", "T", keep, "Remove the days that are older than this");
    line.option("--keep-detail", "T", keep_detail,
                "Of the days older than this, leave only hourly roll-ups");
    line.flag("--dry-run", is_dry_run, "Only say what would go");
    const std::vector<std::string> urls = parse_with_databases(line);
    if (keep.empty() && keep_detail.empty()) {
        throw line.usage_error("say how much to keep",
                               "write --keep 90d, --keep-detail 7d, or both");
    }
    const fleet::Horizon horizon{first_day_within(keep, "--keep", line),
                                 first_day_within(keep_detail, "--keep-detail", line)};
    fleet::Fleet fleet(urls);
    const uint64_t bytes = [&] {
        const Progress progress("pruning");
        return fleet::prune(fleet, horizon, is_dry_run);
    }();
    std::string text =
        fmt::format("{} {}", is_dry_run ? "would remove" : "removed", ecap::format_size(bytes));
    for (const auto& [day, what] :
         {std::pair(horizon.first_day, "all"), {horizon.first_detailed_day, "detail"}}) {
        text += day != 0
                    ? fmt::format(", {} before {}", what, format_local(fleet::start_of_day(day)))
                    : "";
    }
    ecap::print_message("ereport", text);
    return kExitSuccess;
}

const Subcommand kActions[] = {
    {"fleet init", "Make the tables on each shard. It is safe to repeat",
     "  ereport fleet init --db http://localhost:8123\n"
     "  ereport fleet init --db https://db1:8443 --db https://db2:8443\n",
     init},
    {"fleet push", "Add captures. Each counts once, however often it is pushed",
     "  ereport fleet push captures/ --db http://db1:8123\n"
     "  ereport fleet push --follow --delete /srv/incoming --db http://db1:8123\n",
     run_fleet_push},
    {"fleet status", "Show the shards, and what they hold",
     "  ereport fleet status --db http://db1:8123\n", status},
    {"fleet prune", "Remove old days, or their detail",
     "  ereport fleet prune --keep 90d --keep-detail 7d --db http://db1:8123\n", prune},
};

int run(CommandLine& line) {
    return run_action(line, kActions,
                      "ereport fleet init | push PATH... | status | prune, each with --db URL");
}

}  // namespace

const Subcommand kFleet{"fleet", "Keep the captures of many hosts in ClickHouse, for --db",
                        "  ereport fleet init --db http://db1:8123 --db http://db2:8123\n"
                        "  ereport fleet push captures/ --db http://db1:8123\n"
                        "  ereport fleet status --db http://db1:8123\n"
                        "  ereport fleet prune --keep 90d --keep-detail 7d --db http://db1:8123\n",
                        run};

}  // namespace ereport
