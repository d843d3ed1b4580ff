#include "report/input/timetable.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "format/base/time_units.h"
#include "report/input/series_name.h"

namespace ereport {
namespace {

using ecap::kSecond;

constexpr uint64_t kDayNs = 86'400 * kSecond;

Window span_of(const ecap::CaptureSummary& capture) {
    const uint64_t start_ns = capture.origin.start_unix_ns;
    return {start_ns + capture.start_ns, start_ns + capture.end_ns};
}

bool overlap(const Window& a, const Window& b) {
    return a.from_ns < b.to_ns && b.from_ns < a.to_ns;
}

}  // namespace

Timetable::Timetable(CaptureFiles& files, OriginTest counts,
                     std::function<void(std::string_view)> on_progress)
    : files_(files), counts_(std::move(counts)), on_progress_(std::move(on_progress)) {
    files.keep_pipes();
    std::map<std::string, Series, std::less<>> by_prefix;
    for (size_t file = 0; file < files.size(); ++file) {
        if (const std::optional<SeriesName> name = parse_series_name(files.path(file))) {
            by_prefix[std::string(name->prefix)].push_back({name->time_ns, file});
        } else {
            captures_of(file);
        }
    }
    for (auto& [prefix, series] : by_prefix) {
        std::ranges::sort(series, {}, &Named::time_ns);
        // Too few for a rhythm, or each may last for days.
        if (series.size() < 3 || series[1].time_ns - series[0].time_ns > kDayNs / 2) {
            read_outwards(series, 0, 1, [](const ecap::CaptureSummary&) { return false; });
        }
        // A file that breaks the rhythm may be another recorder's, and of any length.
        constexpr uint64_t kJitterNs = 2 * kSecond;
        for (size_t index = 1; index + 1 < series.size(); ++index) {
            const uint64_t before = series[index].time_ns - series[index - 1].time_ns;
            const uint64_t after = series[index + 1].time_ns - series[index].time_ns;
            if (std::max(before, after) - std::min(before, after) > kJitterNs) {
                for (const size_t near : {index - 1, index, index + 1}) {
                    captures_of(series[near].file);
                }
            }
        }
        series_.push_back(std::move(series));
    }
}

const std::vector<ecap::CaptureSummary>& Timetable::captures_of(size_t file) {
    const auto [row, is_new] = captures_.try_emplace(file);
    if (is_new) {
        on_progress_(fmt::format("finding the times of capture {}", file + 1));
        if (std::optional<ecap::Input> input = files_.open(file)) {
            row->second = ecap::read_capture(*input, [](const ecap::Segment&) {});
        }
    }
    return row->second;
}

std::vector<std::pair<Window, size_t>> Timetable::known_spans() const {
    std::vector<std::pair<Window, size_t>> spans;
    for (const auto& [file, captures] : captures_) {
        for (const ecap::CaptureSummary& capture : captures) {
            if (counts(capture)) {
                spans.emplace_back(span_of(capture), file);
            }
        }
    }
    return spans;
}

void Timetable::read_outwards(
    const Series& series, ptrdiff_t index, ptrdiff_t step,
    const std::function<bool(const ecap::CaptureSummary&)>& is_far_enough) {
    for (; index >= 0 && index < std::ssize(series) &&
           std::ranges::none_of(captures_of(series[index].file), is_far_enough);
         index += step) {
    }
}

std::vector<size_t> Timetable::files_in(const Window& window) {
    for (const Series& series : series_) {
        const ptrdiff_t first =
            std::ranges::lower_bound(series, window.from_ns, {}, &Named::time_ns) - series.begin();
        read_outwards(series, first - 1, -1, [&](const ecap::CaptureSummary& capture) {
            return capture.origin.known && span_of(capture).to_ns <= window.from_ns;
        });
        read_outwards(series, first, 1, [&](const ecap::CaptureSummary& capture) {
            return capture.origin.known && span_of(capture).from_ns >= window.to_ns;
        });
    }
    std::set<size_t> files;
    for (const auto& [span, file] : known_spans()) {
        if (overlap(span, window)) {
            files.insert(file);
        }
    }
    return {files.begin(), files.end()};
}

void Timetable::read_ends(bool last) {
    for (const Series& series : series_) {
        read_outwards(series, last ? std::ssize(series) - 1 : 0, last ? -1 : 1,
                      [&](const ecap::CaptureSummary& capture) { return counts(capture); });
    }
}

std::optional<Timetable::Start> Timetable::start() {
    read_ends(false);
    std::optional<Start> earliest;
    for (const auto& [span, file] : known_spans()) {
        if (!earliest || span.from_ns < earliest->unix_ns) {
            earliest = {span.from_ns, file};
        }
    }
    return earliest;
}

std::optional<uint64_t> Timetable::start_unix_ns() {
    const std::optional<Start> earliest = start();
    return earliest ? std::optional(earliest->unix_ns) : std::nullopt;
}

uint64_t Timetable::end_unix_ns() {
    read_ends(true);
    uint64_t latest = 0;
    for (const auto& [span, file] : known_spans()) {
        latest = std::max(latest, span.to_ns);
    }
    return latest;
}

std::set<std::string> Timetable::undated() const {
    std::set<std::string> names;
    for (const auto& [file, captures] : captures_) {
        for (const ecap::CaptureSummary& capture : captures) {
            if (!capture.origin.known && capture.sample_totals.taken > 0) {
                names.insert(capture.name);
            }
        }
    }
    return names;
}

std::set<int64_t> Timetable::days() {
    std::set<uint64_t> touched;
    for (const Series& series : series_) {
        for (const Named& named : series) {
            touched.insert(named.time_ns / kDayNs);
        }
    }
    for (const auto& [span, file] : known_spans()) {
        for (uint64_t day = span.from_ns / kDayNs; day <= span.to_ns / kDayNs; ++day) {
            touched.insert(day);
        }
    }
    return {touched.begin(), touched.end()};
}

}  // namespace ereport
