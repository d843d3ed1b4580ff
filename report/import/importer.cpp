#include "report/import/importer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "format/base/mix.h"
#include "format/base/text.h"
#include "format/base/units.h"
#include "format/capture.pb.h"
#include "format/capture/capture_writer.h"
#include "format/capture/imported.h"
#include "record/pipeline/pipeline.h"
#include "record/process/live/live_host.h"
#include "record/source/perf_data/perf_data_source.h"
#include "record/stack/registry.h"
#include "report/import/build_search.h"

namespace ereport {
namespace {

using ecap::Boundary;
using ecap::kSecond;
using erecord::Arch;
using erecord::PerfDataSource;

// As many return addresses as the largest record holds.
constexpr uint32_t kMaxDepth = 8192;
constexpr uint64_t kSegmentNs = 60 * kSecond;
constexpr size_t kMostListedFiles = 3;
// In the year 2100.
constexpr uint64_t kLatestUnixNs = 4'102'444'800 * kSecond;

uint64_t register_mask_of(const Arch& arch) {
    uint64_t mask = 0;
    for (const erecord::PerfRegister& known : arch.perf_registers) {
        mask |= uint64_t{1} << known.perf_number;
    }
    return mask;
}

// An unfinished file does not name its CPU, but the registers that it samples tell.
const Arch& arch_of(const ecap::perf::Description& file, const erecord::Registry& registry) {
    const Arch* best = nullptr;
    for (const Arch* arch : registry.architectures) {
        const uint64_t mask = register_mask_of(*arch);
        const bool fits = file.architecture.empty()
                              ? (file.events.front().attributes.sample_regs_user & mask) == mask
                              : file.architecture == arch->name;
        if (fits && mask != 0 &&
            (!best || arch->perf_registers.size() > best->perf_registers.size())) {
            best = arch;
        }
    }
    if (!best && !file.architecture.empty()) {
        throw ecap::Error(fmt::format("{} was recorded on {}, which is not supported",
                                      file.data.name, file.architecture),
                          "open it with `perf report`");
    }
    return best ? *best : erecord::native_arch();
}

std::string list_some(const std::set<std::string>& paths) {
    std::vector<std::string_view> listed(paths.begin(), paths.end());
    listed.resize(std::min(paths.size(), kMostListedFiles));
    const size_t others = paths.size() - listed.size();
    return fmt::format("{}{}", fmt::join(listed, ", "),
                       others > 0 ? fmt::format(" and {} more", others) : "");
}

class Import {
public:
    Import(const PerfFiles& files, const ecap::perf::Description& file,
           const ecap::perf::Survey& survey, const SymbolOptions& symbols)
        : file_(file),
          survey_(survey),
          symbols_(symbols),
          finder_(symbols),
          arch_(arch_of(file, registry_)),
          events_(file, survey),
          here_([](uint64_t) { return std::nullopt; }),
          host_({file, survey, files.written_unix_ns,
                 [this](const ecap::Module& wanted) { return search_for_build(finder_, wanted); }},
                {file, files.folder, here_}, here_),
          source_(file, survey, events_, arch_, host_),
          pipeline_({.start_ns = PerfDataSource::kStartNs,
                     .process = {.table = {.is_target = [](uint32_t) { return true; }}},
                     .stack = {.registry = registry_, .arch = &arch_, .max_depth = kMaxDepth},
                     .keeps_times = survey.last_ns != 0},
                    source_, host_.lives, host_, nullptr),
          writer_(describe_origin(files.written_unix_ns),
                  mix(survey.fingerprint, std::hash<std::string>()(file.host_name)), false) {
        if (!events_.first()) {
            throw ecap::Error(file.data.name + " is a perf.data of no event that takes samples",
                              "use `perf record`; `perf report` reads what other commands write");
        }
    }

    void run(const std::function<void(std::string_view)>& write) {
        pipeline_.take_up_targets();
        uint64_t segment_start_ns = PerfDataSource::kStartNs;
        while (const std::optional<uint64_t> start_ns = source_.next_time_ns()) {
            const uint64_t end_ns = (*start_ns / kSecond + 1) * kSecond;
            symbols_.on_progress("importing " + file_.data.name);
            source_.play_until(end_ns);
            while (source_.next_time_ns().value_or(end_ns) < end_ns &&
                   !pipeline_.wants_new_segment()) {
                pipeline_.drain();
            }
            const std::optional<uint64_t> next_ns = source_.next_time_ns();
            if (!next_ns) {
                break;
            }
            const bool ends_segment =
                pipeline_.wants_new_segment() || end_ns >= segment_start_ns + kSegmentNs;
            segment_start_ns = ends_segment ? end_ns : segment_start_ns;
            write(make_chunk(std::min(*next_ns, end_ns),
                             ends_segment ? Boundary::kSegment : Boundary::kChunk, false));
        }
        pipeline_.on_sampling_stopped();
        // A capture that lacks its closing chunk is flawed to every reader.
        write(make_chunk(host_.now_ns() + 1,
                         flaw().empty() ? Boundary::kRecording : Boundary::kSegment, true));
    }

private:
    ecap::Origin describe_origin(uint64_t written_unix_ns) const {
        const uint64_t start_unix_ns =
            file_.clock ? file_.clock->unix_ns + (survey_.first_ns - file_.clock->event_ns)
                        : written_unix_ns - (survey_.last_ns - survey_.first_ns);
        ecap::Origin origin{
            .recorder_version = ERECORD_VERSION,
            .start_unix_ns = start_unix_ns < kLatestUnixNs ? start_unix_ns : 0,
            .host_name = file_.host_name,
            .kernel_release = file_.kernel_release,
            .architecture = std::string(arch_.name),
            .cpu_model = file_.cpu_model,
            .sampled_cpus = file_.cpus,
            .target = std::string(ecap::trimmed("recorded by perf " + file_.perf_version)),
            .max_depth = kMaxDepth,
            .backend = std::string(ecap::kImportedBackend),
            .unwind = "recorder",
            .has_timeline = survey_.last_ns != 0};
        events_.describe(origin);
        return origin;
    }

    std::string flaw() const {
        return file_.flaw.empty() || survey_.damage.empty()
                   ? file_.flaw + survey_.damage
                   : fmt::format("{}, and {}", file_.flaw, survey_.damage);
    }

    // perf does not say when, so they all count at the end.
    void add_losses(ecap::RunningTotals& totals, std::vector<ecap::RunningNote>& notes) const {
        const auto lose = [&](const erecord::EventType& type, const ecap::Loss& loss) {
            if (type.counts_as_samples) {
                totals.taken += loss.samples;
                totals.losses.push_back(loss);
            } else if (loss.samples != 0) {
                notes.push_back({std::string(type.name), loss.reason, loss.samples, loss.cure});
            }
        };
        std::map<const erecord::EventType*, uint64_t> lost;
        for (size_t index = 0; index < survey_.events.size(); ++index) {
            const erecord::EventType* type = events_.type_of(index);
            lost[type ? type : events_.first()] += survey_.events[index].lost;
        }
        for (const erecord::EventType* type : events_.catalog().all()) {
            lose(*type,
                 {"perf_buffer_full", lost[type],
                  "a larger -m or a lower -F for perf record; it may have lost mappings too"});
        }
        lose(*events_.first(), {"damaged", survey_.unreadable_samples, "copy the file again"});
    }

    void note_missing_files(const ecap::pb::Chunk& chunk) {
        for (const ecap::pb::Module& module : chunk.modules()) {
            if (module.kind() != ecap::pb::Module::ELF) {
                continue;
            }
            if (module.build_id().empty() && module.segments().empty()) {
                unknown_files_.insert(module.path());
            } else if (host_.files.lacks_code(module.build_id())) {
                absent_files_.insert(module.path());
            }
        }
    }

    std::vector<std::string> gather_warnings() const {
        std::vector<std::string> warnings = events_.warnings();
        const auto add = [&](bool holds, std::string text) {
            if (holds) {
                warnings.push_back(std::move(text));
            }
        };
        add(!flaw().empty(), fmt::format("perf's file is not whole: {}", flaw()));
        add(!file_.clock, std::string(ecap::kGuessedStart));
        add(!unknown_files_.empty(),
            fmt::format(
                "perf stored no sure build-id for {}, and the file that ran is not here, so "
                "its frames have no names; record with --buildid-mmap",
                list_some(unknown_files_)));
        add(!absent_files_.empty() && has_stack_copies(),
            fmt::format("stacks end in {}, for want of the recorded build; give perf's file to "
                        "ereport with -s and that program or library, not only its debug file",
                        list_some(absent_files_)));
        add(source_.samples_without_code() != 0,
            fmt::format("perf stored no mappings for the processes of {} samples, which so have no "
                        "frames; with --overwrite, add --tail-synthesize",
                        ecap::format_count(source_.samples_without_code())));
        add(file_.events.front().attributes.write_backward != 0,
            "with --overwrite, perf keeps only its last samples, and does not count the others");
        add(survey_.throttles != 0,
            "the kernel throttled perf, so some samples were never taken; use a lower -F");
        add(survey_.has_hardware_trace,
            "its hardware trace is left out; `perf inject --itrace` "
            "makes samples of that");
        add(survey_.last_ns == 0 &&
                std::ranges::any_of(survey_.events, &ecap::perf::Survey::EventTally::samples),
            "perf stored no times, so durations and rates mean nothing");
        add(source_.late_records() != 0,
            fmt::format("{} records were too far out of order to be sorted, so their times are "
                        "late and their frames may be wrong",
                        ecap::format_count(source_.late_records())));
        std::ranges::move(pipeline_.warnings(), std::back_inserter(warnings));
        return warnings;
    }

    bool has_stack_copies() const {
        return std::ranges::any_of(file_.events, [](const ecap::perf::Event& event) {
            return (event.attributes.sample_type & PERF_SAMPLE_STACK_USER) != 0;
        });
    }

    std::string make_chunk(uint64_t end_ns, Boundary boundary, bool is_last) {
        ecap::pb::Chunk& chunk = writer_.begin();
        pipeline_.end_period(chunk, boundary >= Boundary::kSegment);
        note_missing_files(chunk);
        const erecord::AggregateTotals& aggregate = pipeline_.totals();
        ecap::RunningTotals totals{.taken = source_.taken(),
                                   .unwound_in_recorder = aggregate.written()};
        std::vector<ecap::RunningNote> notes;
        aggregate.add_losses(totals.losses);
        aggregate.add_notes(events_.catalog(), notes);
        if (is_last) {
            add_losses(totals, notes);
        }
        std::erase_if(totals.losses, [](const ecap::Loss& loss) { return loss.samples == 0; });
        writer_.set_notes(notes);
        return writer_
            .finish(end_ns - PerfDataSource::kStartNs, boundary, totals,
                    is_last ? gather_warnings() : std::vector<std::string>(),
                    [] { return ecap::RecorderCost(); })
            .bytes;
    }

    const ecap::perf::Description& file_;
    const ecap::perf::Survey& survey_;
    const SymbolOptions& symbols_;
    FileFinder finder_;
    erecord::Registry registry_ = erecord::Registry::built_in();
    const Arch& arch_;
    erecord::RecordedEvents events_;
    erecord::LiveHost here_;
    erecord::RecordedHost host_;
    PerfDataSource source_;
    erecord::Pipeline pipeline_;
    ecap::CaptureWriter writer_;
    // Of those that frames lie in: without a build-id, and with one but without a file.
    std::set<std::string> unknown_files_;
    std::set<std::string> absent_files_;
};

}  // namespace

void import_perf_data(PerfFiles files, const SymbolOptions& symbols,
                      const std::function<void(std::string_view)>& write) {
    symbols.on_progress("reading " + files.name);
    ecap::perf::Description file(files.extents.front());
    if (file.has_data_files && !files.open_data_files()) {
        file.flaw = "its folder lacks some of the files data.N";
    }
    files.extents.front() = file.data;
    const ecap::perf::Survey survey(file, files.extents);
    if (file.events.empty()) {
        throw ecap::Error(
            fmt::format("{} is a perf.data that ends before it describes any event", files.name),
            "copy the file again; if it came through a pipe, see what perf printed");
    }
    Import import(files, file, survey, symbols);
    write(ecap::file_header());
    import.run(write);
}

std::vector<Warning> paths_of_no_use_to_import(const std::vector<std::string>& paths) {
    return FileFinder({paths}).unusable_paths();
}

}  // namespace ereport
