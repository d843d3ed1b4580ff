#include "report/profile/tracks.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <span>
#include <tuple>

#include "format/base/time_units.h"
#include "report/profile/raw_profile.h"

namespace ereport {
namespace {

using ProcessKey = std::tuple<uint64_t, uint32_t, uint64_t>;

// A process has a row for each name that it had.
ProcessKey key_of(const MergedProcess& process) {
    return {process.recording_id, process.pid, process.serial};
}

struct ProcessTracks {
    uint64_t amount = 0;
    uint32_t latest = 0;
    std::map<uint32_t, Track> by_tid;
};

// A track without rows for each recording.
std::map<uint64_t, Track> blank_tracks(const Profile& profile) {
    const Coverage& coverage = profile.coverage;
    std::map<uint64_t, Track> blanks;
    for (const size_t id : coverage.captures) {
        const ecap::CaptureSummary& capture = profile.captures[id];
        const auto kept = [&](uint64_t time_ns) {
            return std::clamp(coverage.since_start(capture.origin.start_unix_ns + time_ns),
                              coverage.from_ns, coverage.to_ns);
        };
        Track& blank =
            blanks.try_emplace(capture.recording_id, Track{.from_ns = UINT64_MAX}).first->second;
        blank.from_ns = std::min(blank.from_ns, kept(capture.start_ns));
        blank.to_ns = std::max(blank.to_ns, kept(capture.end_ns));
        blank.has_exact_times &= capture.origin.has_timeline || is_held(*profile.event);
    }
    return blanks;
}

// Perfetto ignores weights, so each tick of the timer is a sample. Of other events there may be
// far more than a picture can show.
uint64_t pieces_of(const Sample& row, const EventReport& report) {
    constexpr uint64_t kMostPieces = 100;
    const uint64_t samples = std::max<uint64_t>(row.weight.samples(report), 1);
    return report.is_periodic() ? samples : std::min(samples, kMostPieces);
}

uint64_t share_of(uint64_t whole, uint64_t piece, uint64_t pieces) {
    return whole / pieces + (piece < whole % pieces ? 1 : 0);
}

// `rows` are those of one chunk, and lie at its middle.
void spread(std::span<const Sample* const> rows, const Track& track, const EventReport& report,
            std::vector<TimedSample>& samples) {
    std::vector<std::pair<double, TimedSample>> pieces;
    double phase = 0;
    for (const Sample* row : rows) {
        // So that the rows of one sample each do not all come together.
        phase = std::fmod(phase + std::numbers::phi, 1);
        const uint64_t count = pieces_of(*row, report);
        for (uint64_t piece = 0; piece < count; ++piece) {
            pieces.emplace_back(
                (static_cast<double>(piece) + phase) / static_cast<double>(count),
                TimedSample{.stack = row->stack,
                            .weight = {share_of(row->weight.count, piece, count),
                                       share_of(row->weight.amount, piece, count)}});
        }
    }
    std::ranges::stable_sort(pieces, {}, [](const auto& piece) { return piece.first; });
    const uint64_t middle_ns = rows.front()->time_ns;
    const uint64_t half_ns =
        std::min({ecap::kSecond / 2, middle_ns - std::min(middle_ns, track.from_ns),
                  std::max(middle_ns, track.to_ns) - middle_ns});
    for (size_t rank = 0; rank < pieces.size(); ++rank) {
        samples.emplace_back(pieces[rank].second).time_ns =
            middle_ns - half_ns + half_ns * (2 * rank + 1) / pieces.size();
    }
}

}  // namespace

std::vector<Track> tracks_of(const Profile& profile) {
    std::map<uint64_t, Track> blanks = blank_tracks(profile);
    std::map<ProcessKey, ProcessTracks> processes;
    const auto owner_of = [&](uint32_t thread) -> ProcessTracks& {
        return processes[key_of(profile.processes[profile.threads[thread].process])];
    };
    const auto track_of = [&](uint32_t id) -> Track& {
        const Thread& thread = profile.threads[id];
        ProcessTracks& owner = owner_of(id);
        const Track& blank = blanks[profile.processes[thread.process].recording_id];
        Track& track = owner.by_tid.try_emplace(thread.tid, blank).first->second;
        owner.latest = thread.process;
        track.thread = id;
        return track;
    };
    std::vector<const EndedWaits*> waits;
    for (const EndedWaits& row : profile.ended_waits) {
        if (row.sum.longest.length_ns != 0) {
            waits.push_back(&row);
        }
    }
    std::ranges::stable_sort(waits, {}, [](const auto* row) { return start_of_longest(*row); });
    for (const EndedWaits* row : waits) {
        track_of(row->thread).ended_waits.push_back(row);
    }
    for (const Sample& row : profile.samples()) {
        track_of(row.thread).rows.push_back(&row);
        owner_of(row.thread).amount += row.weight.amount;
    }
    // A waker that the filters left out gets no track for it.
    for (const EndedWaits* row : waits) {
        std::map<uint32_t, Track>& others = owner_of(row->waker_thread).by_tid;
        if (const auto waker = others.find(row->waker_tid);
            row->waker_stack != 0 && waker != others.end()) {
            waker->second.wakeups.push_back(row);
        }
    }

    std::vector<ProcessTracks*> heaviest_first;
    for (auto& [key, process] : processes) {
        if (!process.by_tid.empty()) {
            heaviest_first.push_back(&process);
        }
    }
    std::ranges::stable_sort(heaviest_first, std::greater(), &ProcessTracks::amount);
    std::vector<Track> tracks;
    std::map<uint32_t, uint32_t> uses_of_pid;
    for (ProcessTracks* process : heaviest_first) {
        const uint32_t repeats = uses_of_pid[profile.processes[process->latest].pid]++;
        for (auto& [tid, track] : process->by_tid) {
            track.process = process->latest;
            track.pid_repeats = repeats;
            tracks.push_back(std::move(track));
        }
    }
    return tracks;
}

void check_size_in_order(const Profile& profile, const std::vector<Track>& tracks) {
    uint64_t samples = 0;
    for (const Track& track : tracks) {
        for (const Sample* row : track.rows) {
            samples += track.has_exact_times ? 1 : pieces_of(*row, profile.event->report);
            check_table_size(samples, profile.input_bytes);
        }
    }
}

std::vector<TimedSample> samples_in_order(const Profile& profile, const Track& track) {
    std::vector<TimedSample> samples;
    for (auto first = track.rows.begin(); first != track.rows.end();) {
        const Sample& row = **first;
        if (track.has_exact_times) {
            samples.push_back({row.time_ns, row.stack, row.weight});
            ++first;
        } else {
            const auto end = std::ranges::upper_bound(first, track.rows.end(), row.time_ns, {},
                                                      &Sample::time_ns);
            spread({first, end}, track, profile.event->report, samples);
            first = end;
        }
    }
    // A chunk that was cut short is spread into its neighbours.
    std::ranges::stable_sort(samples, {}, &TimedSample::time_ns);
    return samples;
}

}  // namespace ereport
