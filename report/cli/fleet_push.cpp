#include "report/cli/fleet_push.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <thread>

#include "report/base/exit_status.h"
#include "report/cli/progress.h"
#include "report/fleet/push/follower.h"
#include "report/profile/overview.h"

namespace ereport {
namespace {

using fleet::PushOptions;
using fleet::PushTotals;

void print_totals(const PushTotals& totals) {
    std::string text = fmt::format("read {}, and pushed {} with {}", count_of(totals.files, "file"),
                                   count_of(totals.new_segments, "new segment"),
                                   count_of(totals.samples, "sample"));
    for (const auto& [count, phrase] :
         {std::pair(totals.known_segments, "already there"),
          {totals.old_segments, "left out, as from before what prune has kept in detail"}}) {
        text += count != 0 ? fmt::format("; {} {}", count_of(count, "segment"), phrase) : "";
    }
    ecap::print_message(
        "ereport", totals.flawed_files != 0
                       ? fmt::format("{}; flaws in {}", text, count_of(totals.flawed_files, "file"))
                       : text);
}

void delete_file(const std::string& path) {
    if (::unlink(path.c_str()) != 0 && errno != ENOENT) {
        ecap::print_message("ereport",
                            ecap::system_error("pushed, but cannot delete " + path, errno).what());
    }
}

int push_once(const std::vector<std::string>& urls, const std::vector<std::string>& paths,
              const PushOptions& options, bool is_quiet) {
    fleet::Fleet fleet(urls);
    PushTotals totals;
    fleet::Pusher pusher(fleet, options, totals);
    CaptureFiles files(paths);
    for (const ecap::Error& reason : files.left_out()) {
        options.on_flaw({reason.what(), reason.hint()});
    }
    {
        Progress progress;
        for (size_t index = 0; index < files.size(); ++index) {
            progress.set(fmt::format("pushing capture {} of {}", index + 1, files.size()));
            pusher.add(files, index);
        }
        pusher.flush();
        progress.set("rolling up");
        pusher.roll_up_past_hours(fleet::unix_now_ns());
    }
    if (!is_quiet || totals.old_segments != 0) {
        print_totals(totals);
    }
    return totals.flawed_files != 0 || files.has_losses() ? kExitFlawed : kExitSuccess;
}

// It may be killed at any moment, so it needs no end of its own.
[[noreturn]] void follow(const std::vector<std::string>& urls,
                         const std::vector<std::string>& folders, const PushOptions& options,
                         bool is_quiet) {
    using Clock = std::chrono::steady_clock;
    constexpr Clock::duration kPause = std::chrono::seconds(2);
    constexpr Clock::duration kLongestPause = std::chrono::seconds(30);
    fleet::Follower follower(urls, folders, options);
    std::string trouble;
    for (Clock::duration pause = kPause;; std::this_thread::sleep_for(pause)) {
        try {
            const PushTotals totals = follower.push_news();
            if (!std::exchange(trouble, "").empty()) {
                ecap::print_message("ereport", "pushing again");
            }
            if ((totals.files != 0 && !is_quiet) || totals.old_segments != 0) {
                print_totals(totals);
            }
            pause = std::max(kPause, 10 * follower.time_of_look());
        } catch (const ecap::Error& error) {
            if (error.exit_status() == kExitUsage) {
                throw;
            }
            if (std::exchange(trouble, error.hint() + '.') != trouble) {
                ecap::print_message("ereport", fmt::format("{}; the files wait", error.what()),
                                    error.hint());
            }
            pause = std::min(2 * pause, kLongestPause);
        }
    }
}

}  // namespace

std::vector<std::string> parse_with_databases(CommandLine& line, const std::string& help) {
    std::vector<std::string> urls;
    line.option("--db", "URL", urls, help);
    line.parse();
    if (urls.empty()) {
        throw line.usage_error("--db is required",
                               "give ClickHouse's HTTP address: --db http://localhost:8123");
    }
    return urls;
}

int run_fleet_push(CommandLine& line) {
    std::vector<std::string> paths;
    PushOptions options{.on_flaw = [](const Warning& flaw) {
        ecap::print_message("ereport", flaw.message, flaw.hint);
    }};
    bool follows = false;
    bool deletes = false;
    bool is_quiet = false;
    line.positional("PATH", paths, "Captures, or folders of them");
    line.flag("--follow", follows, "Keep running, and push what appears in the folders");
    line.flag("--delete", deletes, "Delete each file without flaws once the fleet has it");
    line.flag("--again", options.again, "Also replace what the fleet has, after it has lost data");
    line.flag("-q,--quiet", is_quiet, "Print only what goes wrong");
    const std::vector<std::string> urls = parse_with_databases(line);
    if (paths.empty()) {
        throw line.usage_error("name the captures to push",
                               "ereport fleet push captures/ --db URL");
    }
    if (deletes) {
        options.on_safe = delete_file;
    }
    if (!follows) {
        return push_once(urls, paths, options, is_quiet);
    }
    for (const std::string& path : paths) {
        if (std::error_code ignored; !std::filesystem::is_directory(path, ignored)) {
            throw line.usage_error(fmt::format("--follow: {} is no folder", path),
                                   "name the folder that captures arrive in");
        }
    }
    follow(urls, paths, options, is_quiet);
}

}  // namespace ereport
