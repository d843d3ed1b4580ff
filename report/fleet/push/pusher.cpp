#include "report/fleet/push/pusher.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "format/base/error.h"
#include "format/capture/imported.h"
#include "report/fleet/books.h"
#include "report/fleet/listing.h"
#include "report/fleet/push/content_id.h"
#include "report/fleet/push/segment_encoder.h"
#include "report/fleet/roll_up.h"
#include "report/fleet/terms.h"
#include "report/input/clock_time.h"
#include "report/profile/profile_warnings.h"

namespace ereport::fleet {
namespace {

constexpr uint64_t kBatchBytes = uint64_t{48} << 20;
// The engine refuses an insert into more than 100 partitions.
constexpr size_t kMostDaysOfBatch = 20;
// Most of an hour's files have come by then.
constexpr uint64_t kRollUpAfterNs = 15 * (60 * ecap::kSecond);

// Its recording, its number and its fingerprint.
using SegmentKey = std::tuple<uint64_t, uint64_t, uint64_t>;

// Roughly, in memory and then in a batch.
uint64_t bytes_of(const ecap::Segment& segment) {
    constexpr uint64_t kOfSegment = 8192;
    constexpr uint64_t kOfRow = 256;
    constexpr uint64_t kOfNode = 32;
    uint64_t rows = segment.residents.size() + segment.threads.size() + segment.functions.size() +
                    segment.modules.size();
    segment.for_each_row([&](const ecap::Segment::Sample&) { ++rows; });
    return kOfSegment + kOfRow * rows + kOfNode * (segment.nodes.size() + segment.frames.size());
}

// Empty for one that can be placed in time.
std::string why_undated(const ecap::CaptureSummary& summary) {
    // The last that both engines' DateTime holds.
    constexpr uint64_t kLatestNs = uint64_t{INT32_MAX} * ecap::kSecond * 3 / 2;
    // A segment of erecord's lasts a minute, unless the machine slept.
    constexpr uint64_t kLongestNs = uint64_t{30} * kDaySeconds * ecap::kSecond;
    const ecap::Origin& origin = summary.origin;
    return !origin.known ? "its origin is lost"
           : origin.start_unix_ns + summary.end_ns > kLatestNs ||
                   summary.end_ns - summary.start_ns > kLongestNs
               ? "its times are impossible"
               : "";
}

// Each copy of a perf.data may be dated by its own file.
bool has_guessed_time(const ecap::LoneSegment& segment) {
    return ecap::is_imported(segment.summary.origin);
}

uint64_t fingerprint_of(const ecap::LoneSegment& segment) {
    if (!segment.fingerprint) {
        return 0;
    }
    const auto [start_unix_ns, end_ns, taken] = *segment.fingerprint;
    return content_id(has_guessed_time(segment) ? 0 : start_unix_ns, end_ns, taken);
}

// The worth of the best copy that the shard has of each.
std::map<SegmentKey, uint64_t> read_known(Server& shard, const std::vector<SegmentRow>& rows,
                                          bool at_any_time) {
    std::vector<uint64_t> recordings;
    recordings.reserve(rows.size());
    for (const SegmentRow& row : rows) {
        recordings.push_back(row.recording_id);
    }
    const auto [first, last] = std::ranges::minmax_element(rows, {}, &SegmentRow::start_ns);
    const uint64_t from_ns = at_any_time ? 0 : first->start_ns;
    std::map<SegmentKey, uint64_t> known;
    for (const auto& [recording, number, fingerprint, worth] : shard.all<std::array<uint64_t, 4>>(
             fmt::format("SELECT recording_id, number, fingerprint, max(worth) FROM segments WHERE "
                         "day >= {} AND start_ns >= {} AND start_ns <= {} "
                         "AND recording_id IN (SELECT id FROM given) GROUP BY recording_id, "
                         "number, fingerprint",
                         day_of(from_ns), from_ns, at_any_time ? UINT64_MAX : last->start_ns),
             Given::of_ids(recordings))) {
        known[{recording, number, fingerprint}] = worth;
    }
    return known;
}

}  // namespace

Pusher::Pusher(Fleet& fleet, const PushOptions& options, PushTotals& totals)
    : fleet_(fleet), options_(options), totals_(totals), shards_(fleet.shards().size()) {}

void Pusher::add(CaptureFiles& files, size_t index) {
    std::vector<Warning> flaws;
    std::vector<ecap::CaptureSummary> summaries;
    bool is_sending = false;
    const FileStamp stamp = FileStamp::of(files.path(index));
    try {
        std::optional<ecap::Input> input = files.open(index);
        if (!input) {
            throw ecap::Error(files.left_out().back());
        }
        ecap::read_lone_segments(*input, [&](ecap::LoneSegment segment) {
            summaries.emplace_back(segment.summary).chunk_times_ns = {};
            if (segment.summary.chunks == 0) {
                return;
            }
            if (const std::string why = why_undated(segment.summary); !why.empty()) {
                flaws = {{fmt::format("left out a part of {}, as {}", segment.summary.name, why),
                          "a report of the file itself has its samples"}};
                return;
            }
            is_sending = true;
            add_segment(std::move(segment));
            is_sending = false;
        });
    } catch (const ecap::Error& error) {
        if (is_sending) {
            throw;
        }
        flaws.push_back({error.what(), error.hint()});
    }
    std::ranges::copy(warnings_about_damage(summaries), std::back_inserter(flaws));
    std::ranges::for_each(flaws, options_.on_flaw);
    ++totals_.files;
    totals_.flawed_files += flaws.empty() ? 0 : 1;
    // A perf.data holds more than is pushed of it.
    if (flaws.empty() && stamp != FileStamp() && files.path(index) != "-" &&
        !files.is_imported(index)) {
        whole_files_.emplace_back(files.path(index), stamp);
    }
}

void Pusher::add_segment(ecap::LoneSegment segment) {
    const ecap::CaptureSummary& summary = segment.summary;
    waiting_bytes_ += bytes_of(segment.segment);
    waiting_days_.insert(day_of(summary.origin.start_unix_ns + summary.end_ns));
    shards_[fleet_.shard_of(summary.recording_id)].waiting.push_back(std::move(segment));
    if (waiting_bytes_ >= kBatchBytes || waiting_days_.size() >= kMostDaysOfBatch) {
        flush();
    }
}

void Pusher::flush() {
    const Horizon horizon = waiting_bytes_ != 0 ? fleet_.read_horizon() : Horizon();
    for (size_t number = 0; number < shards_.size(); ++number) {
        if (!shards_[number].waiting.empty()) {
            send(number, horizon);
        }
    }
    waiting_bytes_ = 0;
    waiting_days_.clear();
    for (const auto& [path, stamp] : std::exchange(whole_files_, {})) {
        if (unsafe_files_.erase(path) == 0 && FileStamp::of(path) == stamp) {
            options_.on_safe(path);
        }
    }
}

void Pusher::start_over() {
    for (Shard& shard : shards_) {
        shard = {.open_hours = std::move(shard.open_hours)};
    }
    waiting_bytes_ = 0;
    waiting_days_.clear();
    whole_files_.clear();
}

void Pusher::send(size_t number, const Horizon& horizon) {
    Shard& shard = shards_[number];
    Server& server = fleet_.shards()[number];
    std::vector<ecap::LoneSegment> segments = std::exchange(shard.waiting, {});
    std::vector<SegmentRow> rows;
    rows.reserve(segments.size());
    for (const ecap::LoneSegment& segment : segments) {
        rows.emplace_back(row_of(segment)).fingerprint = fingerprint_of(segment);
    }
    std::map<SegmentKey, uint64_t> known =
        read_known(server, rows, std::ranges::any_of(segments, has_guessed_time));
    uint32_t first_day = UINT32_MAX;
    Batch batch;
    PushTotals added = totals_;
    for (size_t index = 0; index < rows.size(); ++index) {
        SegmentRow& row = rows[index];
        const ecap::LoneSegment segment = std::move(segments[index]);
        uint64_t& best = known[{row.recording_id, row.number, row.fingerprint}];
        if (options_.again && is_as_complete(row.worth, best)) {
            row.worth = std::max(row.worth, best + 1);
        }
        const bool is_too_old = day_of(row.start_ns) < horizon.first_detailed_day;
        if (is_too_old) {
            unsafe_files_.insert(row.file);
        } else {
            first_day = std::min(first_day, day_of(row.start_ns));
            // Also for a known one, as whoever pushed that may not have got so far.
            shard.open_hours.insert({hour_of(row.start_ns), hour_of(row.end_ns)});
        }
        if (row.worth <= best) {
            ++added.known_segments;
        } else if (is_too_old) {
            ++added.old_segments;
        } else {
            best = row.worth;
            ++added.new_segments;
            added.samples += row.written;
            const std::vector<uint32_t> hours =
                encode_segment(segment, std::move(row), shard.sent, batch);
            shard.open_hours.insert(hours.begin(), hours.end());
        }
    }
    batch.send_to(server);
    if (first_day < read_horizon_of(server).first_detailed_day) {
        throw ecap::Error(server.name() + " was pruned of days that were being pushed",
                          "push again, which takes the later days");
    }
    totals_ = added;
}

void Pusher::roll_up_past_hours(uint64_t now_ns) {
    const uint32_t first_open = hour_of(now_ns - kRollUpAfterNs);
    for (size_t number = 0; number < shards_.size(); ++number) {
        std::set<uint32_t>& hours = shards_[number].open_hours;
        // A push that ran at the end of that hour has left it to a later one.
        if (hours.contains(first_open) || hours.contains(first_open + kHourSeconds)) {
            hours.insert(first_open - kHourSeconds);
        }
        for (; !hours.empty() && *hours.begin() < first_open; hours.erase(hours.begin())) {
            try {
                if (Server& server = fleet_.shards()[number]; has_news(server, *hours.begin())) {
                    roll_up(server, *hours.begin());
                }
            } catch (const MissingRows& error) {
                options_.on_flaw(
                    {fmt::format("cannot roll up the hour of {}: {}",
                                 format_local(*hours.begin() * ecap::kSecond), error.what()),
                     error.hint()});
            }
        }
    }
}

}  // namespace ereport::fleet
