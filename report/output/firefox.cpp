#include "report/output/firefox.h"

#include <fmt/format.h>

#include <algorithm>

#include "format/base/text.h"
#include "format/base/units.h"
#include "report/output/firefox_wait_markers.h"
#include "report/output/gzip.h"
#include "report/output/page_timeline.h"
#include "report/profile/overview.h"
#include "report/profile/profile_warnings.h"

namespace ereport {
namespace {

// The first in which threads share their tables. Mozilla's readers upgrade it. Perfetto needs the
// column `prefix`, which version 66 dropped.
constexpr int kProcessedVersion = 60;
constexpr int kGeckoVersion = 33;

// The viewer knows three units.
struct Weighing {
    std::string_view type;
    uint64_t Weight::*value = &Weight::amount;
    bool is_time = false;
};

Weighing weighing_of(const Profile& profile) {
    const EventReport& report = profile.event->report;
    if (report.is_periodic() &&
        profile.coverage.shortest_period_ns == profile.coverage.longest_period_ns) {
        return {"samples", &Weight::count};
    }
    if (report.unit.name == erecord::kNanoseconds.name) {
        return {.type = "tracing-ms", .is_time = true};
    }
    return {report.unit.name == erecord::kBytes.name ? "bytes" : "samples"};
}

class FirefoxWriter {
public:
    FirefoxWriter(const Profile& profile, JsonWriter& json)
        : profile_(profile),
          json_(json),
          tables_(profile),
          tracks_(tracks_of(profile)),
          has_many_hosts_(std::ranges::any_of(profile.sources, [&](const Source& source) {
              return source.host != 0 && source.host != profile.sources.back().host;
          })) {}

    void write() {
        check_size_in_order(profile_, tracks_);
        json_.object({}, [&] {
            // Perfetto knows the format by this first key.
            json_.object("meta", [&] { write_meta(); });
            json_.array("threads", [&] {
                for (const Track& track : tracks_) {
                    json_.object({}, [&] { write_thread(track); });
                }
            });
            tables_.write(json_);
        });
        json_.end_line();
        json_.flush();
    }

private:
    void write_meta() {
        json_.put("version", kGeckoVersion);
        json_.put("preprocessedProfileVersion", kProcessedVersion);
        json_.put("product", describe_origin(profile_));
        json_.put("importedFrom", "ereport " ERECORD_VERSION);
        json_.put("processType", 0);
        json_.put("stackwalk", 1);
        json_.put("symbolicated", true);
        json_.put("symbolicationNotSupported", true);
        json_.put("sourceCodeIsNotOnSearchfox", true);
        json_.put("keepProfileThreadOrder", true);
        write_times();
        tables_.write_categories(json_);
        write_marker_schemas(json_);
        json_.array("extra", [&] {
            json_.object({}, [&] {
                json_.put("label", "Recording");
                json_.array("entries", [&] { write_notes(); });
            });
        });
    }

    void write_times() {
        const Coverage& coverage = profile_.coverage;
        // The viewer drops what lies outside, and a held block may be older than --from.
        uint64_t from_ns = coverage.from_ns;
        uint64_t to_ns = coverage.to_ns;
        if (const std::vector<Sample>& rows = profile_.samples(); !rows.empty()) {
            from_ns = std::min(from_ns, rows.front().time_ns);
            to_ns = std::max(to_ns, rows.back().time_ns + 1);
        }
        json_.put("interval", in_milliseconds(coverage.shortest_period_ns));
        json_.put("startTime",
                  has_clock_time(profile_) ? in_milliseconds(coverage.start_unix_ns) : 0);
        json_.put("profilingStartTime", in_milliseconds(from_ns));
        json_.put("profilingEndTime", in_milliseconds(to_ns));
        json_.object("sampleUnits", [&] {
            json_.put("time", "ms");
            json_.put("eventDelay", "ms");
            json_.put("threadCPUDelta", "ns");
        });
    }

    // Whoever is sent the file never saw the warnings.
    void write_notes() {
        const auto note = [&](std::string_view label, std::string_view text) {
            json_.object({}, [&] {
                json_.put("label", label);
                json_.put("format", "string");
                json_.put("value", ecap::printable(text));
            });
        };
        const EventType& event = *profile_.event;
        note("Event", fmt::format("{}: {}", event.name, describe_total(profile_)));
        if (event.counts_as_samples || event.report.is_estimated() || is_counter(event)) {
            note("Samples", describe_books(profile_, event));
        }
        if (!profile_.ended_waits.empty()) {
            note("Markers", describe_markers());
        }
        for (const Warning& warning : notices_about(profile_)) {
            note("Warning", warning.message);
        }
    }

    std::string describe_markers() const {
        WaitSum all;
        WaitSum marked;
        for (const EndedWaits& waits : profile_.ended_waits) {
            all.add(waits.sum);
            const uint64_t length_ns = waits.sum.longest.length_ns;
            marked.add({length_ns != 0 ? 1U : 0U, length_ns});
        }
        return fmt::format("{} of {}, with {} of their time", ecap::format_count(marked.count),
                           count_of(all.count, "wait"),
                           format_share(marked.total_ns, all.total_ns));
    }

    void write_thread(const Track& track) {
        const Thread& thread = profile_.threads[track.thread];
        const MergedProcess& process = profile_.processes[track.process];
        const std::string& name = profile_.texts[process.name];
        const std::string& host = profile_.texts[profile_.sources[process.source].host];
        json_.put("name", thread.name != 0 ? profile_.texts[thread.name] : name);
        json_.put("processName", has_many_hosts_ ? fmt::format("{} on {}", name, host) : name);
        // The viewer groups threads by this text alone.
        json_.put("pid", track.pid_repeats == 0
                             ? std::to_string(process.pid)
                             : fmt::format("{}.{}", process.pid, track.pid_repeats));
        json_.put("tid", thread.tid);
        json_.put("isMainThread", thread.tid == process.pid);
        json_.put("processType", "default");
        json_.put("showMarkersInTimeline", !track.ended_waits.empty());
        json_.put("processStartupTime", 0);
        json_.put("processShutdownTime", nullptr);
        json_.put("registerTime", 0);
        json_.put("unregisterTime", nullptr);
        json_.array("pausedRanges", [] {});
        json_.object("samples", [&] { write_samples(samples_in_order(profile_, track)); });
        json_.object("markers", [&] { write_markers(profile_, track, tables_, json_); });
    }

    void write_samples(const std::vector<TimedSample>& samples) {
        const Weighing weighing = weighing_of(profile_);
        json_.put("length", samples.size());
        json_.column("stack", samples, [&](const TimedSample& sample) {
            return tables_.number_of_stack(sample.stack);
        });
        json_.column("time", samples,
                     [](const TimedSample& sample) { return in_milliseconds(sample.time_ns); });
        json_.put("weightType", weighing.type);
        json_.array("weight", [&] {
            for (const TimedSample& sample : samples) {
                const uint64_t value = sample.weight.*weighing.value;
                weighing.is_time ? json_.put({}, in_milliseconds(value)) : json_.put({}, value);
            }
        });
        // Without it, a thread is drawn as fully busy from each sample to the next.
        if (profile_.event->report.is_periodic()) {
            json_.column("threadCPUDelta", samples,
                         [](const TimedSample& sample) { return sample.weight.amount; });
        }
    }

    const Profile& profile_;
    JsonWriter& json_;
    FirefoxTables tables_;
    std::vector<Track> tracks_;
    bool has_many_hosts_;
};

}  // namespace

void write_firefox(const Profile& profile, bool is_gzipped, OutputFile& output) {
    const auto to_file = [&output](std::string_view bytes) { output.write(bytes); };
    std::optional<GzipWriter> gzip;
    if (is_gzipped) {
        gzip.emplace(to_file);
    }
    JsonWriter json({}, [&](std::string_view text) { gzip ? gzip->write(text) : to_file(text); });
    FirefoxWriter(profile, json).write();
    if (gzip) {
        gzip->finish();
    }
}

std::optional<Warning> warning_about_order(const Profile& profile) {
    if (profile.coverage.has_exact_times || is_held(*profile.event)) {
        return std::nullopt;
    }
    return Warning{
        "samples are known only to the second, so they are spread evenly over it, in an order "
        "that means nothing",
        "for exact times, record with erecord --timeline"};
}

}  // namespace ereport
