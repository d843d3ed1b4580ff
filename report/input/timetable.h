#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "format/capture/capture_reader.h"
#include "report/input/calendar.h"
#include "report/input/capture_files.h"

namespace ereport {

// When the captures of some files were recorded. It reads no more files than a question needs: of a
// series with erecord's names, in a steady rhythm, those at the time in question and one beyond.
class Timetable final : public Calendar {
public:
    using OriginTest = std::function<bool(const ecap::Origin&)>;
    struct Start {
        uint64_t unix_ns = 0;
        size_t file = 0;
    };

    // Only captures that pass `counts` answer a question.
    Timetable(CaptureFiles& files, OriginTest counts,
              std::function<void(std::string_view)> on_progress);

    const std::vector<ecap::CaptureSummary>& captures_of(size_t file);
    // In their order.
    std::vector<size_t> files_in(const Window& window);
    // Empty where no capture counts.
    std::optional<Start> start();
    // The names of those that were read, and have samples but no time.
    std::set<std::string> undated() const;

    bool has_any_in(const Window& window) override { return !files_in(window).empty(); }
    std::optional<uint64_t> start_unix_ns() override;
    uint64_t end_unix_ns() override;
    std::set<int64_t> days() override;

private:
    struct Named {
        uint64_t time_ns = 0;
        size_t file = 0;
    };
    using Series = std::vector<Named>;

    bool counts(const ecap::CaptureSummary& capture) const {
        return capture.origin.known && counts_(capture.origin);
    }
    // From `index` on, by `step`.
    void read_outwards(const Series& series, ptrdiff_t index, ptrdiff_t step,
                       const std::function<bool(const ecap::CaptureSummary&)>& is_far_enough);
    // The first or the last capture that counts, of each series.
    void read_ends(bool last);
    // With its file, each capture that counts and has been read.
    std::vector<std::pair<Window, size_t>> known_spans() const;

    CaptureFiles& files_;
    OriginTest counts_;
    std::function<void(std::string_view)> on_progress_;
    std::vector<Series> series_;
    std::map<size_t, std::vector<ecap::CaptureSummary>> captures_;
};

}  // namespace ereport
