#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "format/capture/capture_reader.h"
#include "format/elf/module.h"
#include "record/model/event_catalog.h"
#include "record/model/event_types.h"
#include "report/profile/coverage.h"
#include "report/profile/node_table.h"
#include "report/profile/raw_waits.h"
#include "report/profile/table.h"
#include "report/profile/weight.h"
#include "report/symbols/symbolizer.h"
#include "report/waits/cause.h"

// The merged profile, of which every output is a function. Ids are indexes, and 0 means none.
namespace ereport {

using erecord::EventCatalog;
using erecord::EventReport;
using erecord::EventType;
using erecord::kDefaultEvent;
using erecord::kEventTypes;

// One build of a binary, wherever and however often it was loaded.
struct MergedModule {
    // As the first capture has it. Its path is not printable text; `path` and `name` are.
    ecap::Module recorded;
    TextId path = 0;
    TextId name = 0;
    SymbolSource symbols = SymbolSource::kMissing;
    std::string symbol_file;
    std::string fix;
    std::vector<Warning> warnings;
    // The samples of processes that it is the main binary of.
    uint64_t samples_as_main = 0;

    bool has_names() const { return gives_names(symbols); }
};

struct Function {
    TextId name = 0;  // never empty
    TextId mangled = 0;
    TextId file = 0;
    uint32_t start_line = 0;
    uint32_t module = 0;

    // False for `libfoo.so+0x1a2b0`.
    bool has_name() const { return mangled != 0; }
    bool operator==(const Function&) const = default;
};

// A marker stands where frames are missing, as `[truncated]` does. kProcess is for
// Detail.process_root.
enum class FrameKind : uint32_t { kNative, kKernel, kInlined, kInterpreted, kMarker, kProcess };

struct NamedFrame {
    uint64_t address = 0;  // as linked; 0 where it means nothing
    uint32_t function = 0;
    uint32_t line = 0;
    // With kInlined: the frame at the same address that comes just before this one in a stack,
    // unless interpreter frames do.
    uint32_t inlined_into = 0;
    FrameKind kind = FrameKind::kNative;

    bool operator==(const NamedFrame&) const = default;
};

// Where samples came from.
struct Source {
    struct Label {
        TextId key = 0;
        TextId value = 0;

        auto operator<=>(const Label&) const = default;
    };
    TextId host = 0;
    std::vector<Label> labels;

    auto operator<=>(const Source&) const = default;
};

// In these three, whatever the profile's Detail leaves out is 0.
struct MergedProcess {
    uint64_t recording_id = 0;
    uint64_t serial = 0;
    uint32_t source = 0;
    uint32_t pid = 0;
    TextId name = 0;
    TextId cgroup = 0;
    TextId container_id = 0;
    TextId command_line = 0;
    uint32_t executable = 0;
    uint32_t is_kernel_thread = 0;

    bool operator==(const MergedProcess&) const = default;
};

struct Thread {
    uint32_t process = 0;
    uint32_t tid = 0;
    TextId name = 0;
    // With Detail.cpu, a thread has a row for each CPU that it ran on.
    uint32_t cpu_plus_one = 0;
    // With Detail.age, likewise for each age of the blocks that it holds, to three digits.
    uint64_t age_ns_plus_one = 0;
    // With Detail.labels, for each of Profile.request_labels.
    uint32_t labels = 0;
    // With Detail.cause, for each reason of its waits; with Detail.lock, for each lock.
    TextId lock = 0;
    Cause cause = Cause::kNone;
    uint16_t is_idle = 0;
    uint32_t unused = 0;

    // Without what only its rows differ in.
    Thread itself() const { return {process, tid, name}; }
    bool operator==(const Thread&) const = default;
};

// A row of any event.
struct Sample {
    uint64_t time_ns = 0;  // since Coverage.start_unix_ns
    uint32_t thread = 0;
    uint32_t stack = 0;   // never 0
    uint32_t ending = 0;  // an Ending of capture.proto
    // A frame of it was left by a rule inferred from machine code.
    bool is_inferred = false;
    SplitWeight weight;
};

// Alike waits of nearly one length. Each site is the innermost frame of the program's own.
struct EndedWaits {
    uint32_t thread = 0;
    uint32_t stack = 0;
    uint32_t site = 0;
    // These three are 0 where only the waker's name and id are known, or nothing is.
    uint32_t waker_thread = 0;
    uint32_t waker_stack = 0;
    uint32_t waker_site = 0;
    TextId waker_name = 0;
    uint32_t waker_tid = 0;
    ecap::EndedBy by = ecap::EndedBy::kUnknown;
    // 0 in a capture that has no lengths.
    uint32_t length_class = 0;
    // The longest starts since Coverage.start_unix_ns.
    WaitSum sum;
};

// A process's resident size, as far as the filters keep its times.
struct ResidentSizes {
    struct Span {
        uint64_t from_ns = 0;
        uint64_t until_ns = 0;
        uint64_t bytes = 0;
    };
    uint64_t peak_bytes = 0;
    Span last;
    // With Detail.time.
    std::vector<Span> spans;
};

// With Detail.time_in_bins, a series of its own has how much more is held after each bin than
// before it. Its weights wrap where that is less.
inline constexpr size_t kLevelChanges = 0x7fff;
inline constexpr const EventType& kHeldEvent = kEventTypes[ecap::kHeldSeries];
inline constexpr const EventType& kWaitEvent = kEventTypes[ecap::kWaitSeries];
inline constexpr const EventType& kWakerEvent = kEventTypes[ecap::kWakerSeries];

// What keeps samples apart besides their stacks. A command asks for no more than it shows, so that
// its memory follows the number of distinct stacks and not the number of captures.
struct Detail {
    bool source = false;
    bool process_name = false;
    bool cgroup = false;
    bool process = false;  // everything about it
    bool thread = false;
    bool time = false;
    // Times are rounded down to Coverage.bin_ns().
    bool time_in_bins = false;
    // Each stack starts with a frame that has its process's name.
    bool process_root = false;
    bool recording = false;
    bool command_line = false;
    bool cpu = false;
    bool age = false;
    // Fills Profile.residents. It needs `process`.
    bool residents = false;
    // Those that programs set for their requests.
    bool labels = false;
    bool cause = false;
    bool lock = false;
    // Fills Profile.ended_waits.
    bool ended_waits = false;
    // Those whose start is known stay apart from each other. It needs `time`.
    bool wait_starts = false;
    // Of `source`, all but the host.
    bool capture_labels = false;

    static Detail everything() {
        Detail all{true, true, true, true, true, true};
        all.labels = all.cause = all.ended_waits = true;
        return all;
    }
};

struct Profile {
    std::vector<ecap::CaptureSummary> captures;
    // Of all captures, before the filters.
    ecap::SampleTotals sample_totals;
    std::map<std::string, ecap::EventBooks, std::less<>> event_books;
    // The two sides of a comparison share it.
    std::shared_ptr<const EventCatalog> events;
    uint64_t input_bytes = 0;
    // A folder had files that could not be read.
    bool has_lost_files = false;
    Coverage coverage;
    // With Detail.recording: in a comparison, each recording is a run of its own.
    bool has_runs = false;
    // By recording, where there are so many that only their lots are kept apart.
    std::map<uint64_t, uint64_t> lots;
    // Where a folder, a filter or --by did not do what its user probably meant.
    std::vector<Warning> request_warnings;
    // About what --symbols gave and was of no use.
    std::vector<Warning> symbol_path_warnings;

    Texts texts;
    std::vector<MergedModule> modules;
    std::vector<Source> sources;
    Table<MergedProcess> processes;
    // With Detail.process: by process and name.
    std::map<std::pair<uint32_t, std::string>, ecap::RuntimeUse> runtimes;
    // Of the processes that the filters keep, in captures that were sampled by bytes.
    std::set<std::string> allocating_runtimes;
    // By process, which may have no sample.
    std::map<uint32_t, ResidentSizes> residents;
    Table<Thread> threads;
    // The first is empty.
    std::vector<std::vector<Source::Label>> request_labels{{}};
    Table<Function> functions;
    Table<NamedFrame> frames;
    // It may hold stacks that the filters left without a sample.
    NodeTable nodes;
    // By the event type's series. Those that LoadOptions did not ask for are empty.
    std::map<size_t, std::vector<Sample>> series;
    std::vector<EndedWaits> ended_waits;
    // By series, of counters: the most events that one sample stands for.
    std::map<size_t, uint64_t> coarsest_samples;
    bool has_all_events = false;
    // What sums and shares are of, and the sum of its rows.
    const EventType* event = &kDefaultEvent;
    Weight total;

    const std::vector<Sample>& rows_of(size_t number) const;
    const std::vector<Sample>& rows_of(const EventType& type) const {
        return rows_of(series_of(type));
    }
    const std::vector<Sample>& samples() const { return rows_of(*event); }
    const MergedProcess& process_of(const Sample& sample) const {
        return processes[threads[sample.thread].process];
    }
    // That of its request, or else of its capture; 0 for none.
    TextId label_of(const Thread& thread, std::string_view key) const;
    const Function& function_of(uint32_t frame) const { return functions[frames[frame].function]; }
    // Each stack of a row of any kind, with its thread.
    template <typename Visit>
    void for_each_stack(Visit visit) const {
        for (const auto& [number, rows] : series) {
            for (const Sample& row : rows) {
                visit(row.stack, row.thread);
            }
        }
        for (const EndedWaits& row : ended_waits) {
            visit(row.stack, row.thread);
            visit(row.waker_stack, row.waker_thread);
        }
    }
    // Whether any capture was recorded with it.
    bool has(const EventType& type) const;
    std::vector<const EventType*> recorded_events() const;
    const ecap::EventBooks& own_books_of(const EventType& type) const;
    // With those of the event that it comes with, which bear on it too.
    ecap::EventBooks books_of(const EventType& type) const;
    const ecap::CaptureSummary& first_capture() const { return captures[coverage.captures[0]]; }
};

// "native", "kernel", "inlined", "interpreted", "marker" or "process".
std::string_view to_string(FrameKind kind);

// The name of the default event, or else of the first that it was recorded with.
std::string_view first_event_of(const ecap::Origin& origin);

// From best to worst.
enum class Completeness { kComplete, kTruncated, kIncomplete };

struct EndingFacts {
    Completeness completeness;
    std::string_view key;
    std::string_view explanation;
};

const EndingFacts& describe_ending(uint32_t ending);

}  // namespace ereport
