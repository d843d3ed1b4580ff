#pragma once

#include <map>
#include <optional>
#include <utility>

#include "format/perf_data/description.h"
#include "format/perf_data/ordered_records.h"
#include "format/perf_data/records.h"
#include "format/perf_data/survey.h"
#include "record/model/event_source.h"
#include "record/source/perf_data/recorded_events.h"
#include "record/source/perf_data/recorded_host.h"
#include "record/source/perf_data/recorded_stack.h"

namespace erecord {

// Plays a perf.data back: its samples to the sink, and all else to the host.
class PerfDataSource final : public EventSource {
public:
    // The time of the file's first record. The stages look back from a time, so it cannot be 0.
    static constexpr uint64_t kStartNs = 1000 * ecap::kSecond;

    // The references must outlive it.
    PerfDataSource(const ecap::perf::Description& file, const ecap::perf::Survey& survey,
                   const RecordedEvents& events, const Arch& arch, RecordedHost& host);

    // That of the next record. Empty at the end.
    std::optional<uint64_t> next_time_ns();
    // Until further notice, `drain` stops before this time.
    void play_until(uint64_t time_ns) { until_ns_ = time_ns; }

    void drain(EventSink& sink) override;
    void end_period(EventSink& /*sink*/, bool /*ends_segment*/) override {}

    // Of the event whose occurrences count as samples.
    uint64_t taken() const { return taken_; }
    // Those in a program of which the file has no mapping at all.
    uint64_t samples_without_code() const { return samples_without_code_; }
    uint64_t late_records() const { return records_.late_records(); }

private:
    void apply(const ecap::perf::Record& record);
    void play(const ecap::perf::Sample& sample, EventSink& sink);
    void measure(RawEvent& event, size_t index, uint64_t amount, EventSink& sink);

    const ecap::perf::Description& file_;
    const ecap::perf::Survey& survey_;
    const RecordedEvents& events_;
    RecordedHost& host_;
    ecap::perf::OrderedRecords records_;
    RecordedStack stack_;
    uint64_t until_ns_ = 0;
    uint64_t taken_ = 0;
    uint64_t samples_without_code_ = 0;
    // By event id, and by thread where each has its own count.
    std::map<std::pair<uint64_t, uint32_t>, uint64_t> last_readings_;
};

}  // namespace erecord
