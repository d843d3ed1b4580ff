#include "report/output/page_timeline.h"

#include <algorithm>
#include <numeric>

namespace ereport {
namespace {

// Chunks that touch make one span, so a recording without gaps has only one.
void write_spans(const std::vector<std::pair<uint64_t, uint64_t>>& chunks, JsonWriter& json) {
    std::vector<std::pair<uint64_t, uint64_t>> spans;
    for (const auto& [start_ns, end_ns] : chunks) {
        if (spans.empty() || start_ns > spans.back().second) {
            spans.emplace_back(start_ns, end_ns);
        }
        spans.back().second = std::max(spans.back().second, end_ns);
    }
    json.column("startUs", spans, [](const auto& span) { return span.first / 1000; });
    json.column("endUs", spans, [](const auto& span) { return span.second / 1000; });
}

}  // namespace

bool has_clock_time(const Profile& profile) {
    const auto lacks_start = [&](size_t id) {
        const ecap::Origin& origin = profile.captures[id].origin;
        return origin.known && origin.start_unix_ns == 0;
    };
    const auto has_origin = [&](size_t id) { return profile.captures[id].origin.known; };
    return std::ranges::any_of(profile.coverage.captures, has_origin) &&
           std::ranges::none_of(profile.coverage.captures, lacks_start);
}

PageTimeline::PageTimeline(const Profile& profile)
    : profile_(profile),
      bin_ns_(profile.coverage.bin_ns()),
      first_bin_(profile.coverage.from_ns / bin_ns_),
      end_bin_(std::max((profile.coverage.to_ns + bin_ns_ - 1) / bin_ns_, first_bin_ + 1)) {
    for (const size_t id : profile.coverage.captures) {
        const ecap::CaptureSummary& capture = profile.captures[id];
        const auto [number, is_new] = numbers_.try_emplace(capture.recording_id, numbers_.size());
        if (is_new) {
            recordings_.push_back({.has_exact_times = capture.origin.has_timeline});
        }
        const auto since_start = [&](uint64_t time_ns) {
            return profile.coverage.since_start(capture.origin.start_unix_ns + time_ns);
        };
        for (const auto& [start_ns, end_ns] : capture.chunk_times_ns) {
            recordings_[number->second].chunks.emplace_back(
                since_start(start_ns), since_start(std::max(start_ns, end_ns)));
        }
    }
    for (Recording& recording : recordings_) {
        std::vector<Span>& chunks = recording.chunks;
        std::ranges::sort(chunks);
        chunks.erase(std::unique(chunks.begin(), chunks.end()), chunks.end());
    }
}

uint64_t PageTimeline::bin_of(uint64_t time_ns) const {
    return std::clamp(time_ns / bin_ns_, first_bin_, end_bin_ - 1) - first_bin_;
}

size_t PageTimeline::number_of(uint64_t recording_id) const {
    const auto found = numbers_.find(recording_id);
    return found == numbers_.end() ? 0 : found->second;
}

// Without exact times, all of a chunk's rows lie at its middle, so its whole length counts there.
void PageTimeline::write_held(const Recording& recording, JsonWriter& json) const {
    std::map<uint64_t, uint64_t> held_ns;
    for (const auto& [start_ns, end_ns] : recording.chunks) {
        const uint64_t middle_ns = std::midpoint(start_ns, end_ns);
        if (middle_ns >= profile_.coverage.from_ns && middle_ns < profile_.coverage.to_ns) {
            held_ns[bin_of(middle_ns)] += end_ns - start_ns;
        }
    }
    json.object("held", [&] {
        json.column("bin", held_ns, [](const auto& entry) { return entry.first; });
        json.column("us", held_ns, [](const auto& entry) { return entry.second / 1000; });
    });
}

void PageTimeline::write(JsonWriter& json) const {
    const Coverage& coverage = profile_.coverage;
    json.object("timeline", [&] {
        json.put("binUs", bin_ns_ / 1000);
        json.put("firstBin", first_bin_);
        json.put("bins", end_bin_ - first_bin_);
        json.put("fromUs", coverage.from_ns / 1000);
        json.put("toUs", coverage.to_ns / 1000);
        if (has_clock_time(profile_)) {
            json.put("startUnixUs", coverage.start_unix_ns / 1000);
        }
        json.array("recordings", [&] {
            for (const Recording& recording : recordings_) {
                json.object({}, [&] {
                    write_spans(recording.chunks, json);
                    if (!recording.has_exact_times) {
                        write_held(recording, json);
                    }
                });
            }
        });
    });
}

}  // namespace ereport
