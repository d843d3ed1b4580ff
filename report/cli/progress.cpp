#include "report/cli/progress.h"

#include <fmt/format.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>

#include "format/base/text.h"
#include "report/output/text_table.h"

namespace ereport {

Progress::Progress(std::string_view activity) : activity_(activity) {
    if (const size_t columns = Screen::of(STDERR_FILENO).columns; columns > 1) {
        // Where no thread can be had, the task runs only once all is done, and shows nothing.
        showing_ = std::async(std::launch::async | std::launch::deferred,
                              [this, columns] { show_until_done(columns - 1); });
    }
}

Progress::~Progress() {
    if (showing_.valid()) {
        {
            const std::lock_guard lock(mutex_);
            done_ = true;
        }
        done_changed_.notify_one();
        showing_.wait();
    }
}

void Progress::set(std::string_view activity) {
    const std::lock_guard lock(mutex_);
    activity_ = activity;
}

// Spaces wipe the line, which works on a terminal that knows no escape sequences too. The cursor
// waits at the line's start, where another message overwrites it.
void Progress::show_until_done(size_t columns) {
    using namespace std::chrono_literals;
    const auto start = std::chrono::steady_clock::now();
    std::string line;
    std::unique_lock lock(mutex_);
    for (auto pause = 500ms; !done_changed_.wait_for(lock, pause, [&] { return done_; });
         pause = 200ms) {
        const size_t shown = line.size();
        line = fitted(fmt::format("ereport: {} [{} s]", ecap::printable(activity_),
                                  (std::chrono::steady_clock::now() - start) / 1s),
                      columns);
        std::fputs(fmt::format("{:<{}}\r", line, shown).c_str(), stderr);
    }
    if (!line.empty()) {
        std::fputs((std::string(line.size(), ' ') + '\r').c_str(), stderr);
    }
}

}  // namespace ereport
