#include "report/fleet/push/follower.h"

#include <chrono>
#include <utility>

#include "format/base/error.h"
#include "format/base/time_units.h"
#include "report/fleet/roll_up.h"

namespace ereport::fleet {
namespace {

// A recorder adds to its file each second, so one that has not for this long is gone.
constexpr uint64_t kAbandonedAfterNs = 120 * ecap::kSecond;
// Each follower of a fleet takes its turn at a time of its own, so that mostly one does the work.
constexpr uint64_t kRollUpEveryNs = 600 * ecap::kSecond;

}  // namespace

uint64_t unix_now_ns() {
    return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

Follower::Follower(std::vector<std::string> urls, std::vector<std::string> folders,
                   const PushOptions& options)
    : urls_(std::move(urls)), folders_(std::move(folders)), options_(options) {}

std::vector<std::string> Follower::look() {
    std::vector<std::string> ready;
    std::map<std::string, File> found;
    for (const std::string& folder : folders_) {
        for (std::string& path : named_captures_below(folder)) {
            const FileStamp stamp = FileStamp::of(path);
            const auto earlier = files_.find(path);
            const File file = earlier != files_.end() ? earlier->second : File();
            const bool is_in_use =
                path.ends_with(".part") && stamp.modified_ns + kAbandonedAfterNs > unix_now_ns();
            if (stamp == file.seen && stamp != file.pushed && !is_in_use) {
                ready.push_back(path);
            }
            found[std::move(path)] = {stamp, file.pushed};
        }
    }
    files_ = std::move(found);
    return ready;
}

// A database that has been made anew lacks all that the pusher remembers to have sent.
void Follower::connect() {
    auto fleet = std::make_unique<Fleet>(urls_);
    if (!fleet_ || fleet->birth_times() != fleet_->birth_times()) {
        pusher_.reset();
        fleet_ = std::move(fleet);
        pusher_ = std::make_unique<Pusher>(*fleet_, options_, totals_);
    }
}

PushTotals Follower::push_news() {
    const auto start = std::chrono::steady_clock::now();
    const std::vector<std::string> ready = look();
    time_of_look_ = std::chrono::steady_clock::now() - start;
    totals_ = {};
    const bool is_time_to_roll_up = unix_now_ns() >= next_roll_up_ns_;
    if (ready.empty() && !is_time_to_roll_up) {
        return totals_;
    }
    try {
        connect();
        for (const std::string& path : ready) {
            CaptureFiles file({path});
            pusher_->add(file, 0);
        }
        pusher_->flush();
        for (const std::string& path : ready) {
            files_[path].pushed = files_[path].seen;
        }
        if (is_time_to_roll_up) {
            pusher_->roll_up_past_hours(unix_now_ns());
            next_roll_up_ns_ = unix_now_ns() + draw_attempt() % kRollUpEveryNs;
        }
    } catch (const ecap::Error&) {
        if (pusher_) {
            pusher_->start_over();
        }
        throw;
    }
    return totals_;
}

}  // namespace ereport::fleet
