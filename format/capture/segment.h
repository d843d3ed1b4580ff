#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "format/base/runtime_use.h"
#include "format/base/time_units.h"
#include "format/capture/series.h"
#include "format/capture/wait_end.h"
#include "format/elf/module.h"

// A capture as its reader hands it over. capture.proto explains the fields.
namespace ecap {

using Labels = std::vector<std::pair<std::string, std::string>>;

struct Origin {
    struct Counter {
        std::string name;
        uint64_t period = 0;
    };

    // False where damage took it. The rate is then erecord's default, and the rest is empty.
    bool known = false;
    std::string recorder_version;
    uint64_t start_unix_ns = 0;
    uint32_t frequency_hz = 99;
    uint64_t period_ns = kSecond / 99;
    std::string host_name;
    std::string kernel_release;
    std::string architecture;
    std::string cpu_model;
    uint32_t sampled_cpus = 0;
    std::string target;
    Labels labels;
    uint32_t max_depth = 0;
    std::string backend;
    std::string unwind;
    bool has_timeline = false;
    // By series: whether the recording looked for its events.
    std::array<bool, kSeriesCount> has_series{true};
    // For the series that are sampled by bytes.
    uint64_t interval_bytes = 0;
    bool redacted = false;
    std::vector<Counter> counters;
    bool has_ended_waits = false;
    uint64_t waker_threshold_ns = 0;
    std::vector<std::string> request_label_keys;

    // Null where that was not recorded.
    const Counter* find_counter(std::string_view name) const {
        const auto found = std::ranges::find(counters, name, &Counter::name);
        return found != counters.end() ? &*found : nullptr;
    }
};

// Whole and checked. An id is an index, and row 0 of each table is blank. Every id is in range, a
// node comes after its parent, and no sample leads to a row that damage took.
struct Segment {
    struct Process {
        uint32_t pid = 0;
        uint64_t serial = 0;
        std::string name;
        uint32_t executable = 0;
        std::string cgroup;
        std::string container_id;
        std::vector<std::string> arguments;
        bool kernel_thread = false;
    };
    struct Thread {
        uint32_t process = 0;
        uint32_t tid = 0;
        std::string name;
        Labels labels;
    };
    struct Function {
        std::string name;
        std::string mangled;
        std::string file;
        uint32_t start_line = 0;
    };
    struct Name {
        uint32_t function = 0;
        uint32_t line = 0;
    };
    struct Frame {
        uint64_t address = 0;
        uint32_t module = 0;
        uint32_t flags = 0;
        int32_t function_distance = 0;
        // Its inline chain in `names`, innermost first.
        uint32_t first_name = 0;
        uint32_t name_count = 0;
    };
    struct Node {
        uint32_t parent = 0;
        uint32_t frame = 0;
    };
    struct Sample {
        // The middle of its chunk where the capture has no timeline. A held row's is its birth.
        uint64_t time_ns = 0;
        uint32_t count = 0;
        uint32_t thread = 0;
        uint32_t user_stack = 0;
        uint32_t kernel_stack = 0;
        uint32_t interpreter_stack = 0;
        uint32_t ending = 0;
        uint32_t interpreter_ending = 0;
        uint32_t cpu_plus_one : 24 = 0;
        Queueing queueing : 8 = Queueing::kNone;
    };
    struct EndedWait {
        Sample waiter;
        Sample waker;
        Values values{};
        WaitEnd end;
    };
    // When a row of the held series counts. A block that shrinks has a row for each of its sizes.
    struct Hold {
        static constexpr uint64_t kUnreleased = UINT64_MAX;

        uint64_t from_ns = 0;
        uint64_t until_ns = kUnreleased;
        ReleaseCause cause = ReleaseCause::kFreed;
        // An earlier capture has brought its release too.
        bool ends_in_repeat = false;
    };
    // A process's resident size, from the start of the chunk at whose end it was measured.
    struct Resident {
        uint64_t from_ns = 0;
        uint64_t until_ns = 0;
        uint64_t bytes = 0;
        uint32_t process = 0;
    };
    struct Series {
        std::vector<Sample> rows;
        // By row, and apart from them so that a series with no values pays for none. Two vectors
        // that double side by side would leave holes in the heap.
        std::deque<Values> values;
        // Likewise, in the held series.
        std::deque<Hold> holds;

        Values values_of(size_t row) const { return values.empty() ? Values{} : values[row]; }
    };

    uint64_t recording_id = 0;
    Origin origin;
    // Of the chunks that could be read.
    uint64_t start_ns = 0;
    uint64_t end_ns = 0;
    // An earlier capture has brought what lies before this. Only the held series repeats any of it.
    uint64_t new_from_ns = 0;
    std::vector<Module> modules;
    std::vector<Process> processes;
    // By process and name.
    std::map<std::pair<uint32_t, std::string>, RuntimeUse> runtimes;
    std::vector<Thread> threads;
    std::vector<Function> functions;
    std::vector<Frame> frames;
    std::vector<Name> names;
    std::vector<Node> nodes;
    // One that is derived is empty.
    std::array<Series, kSeriesCount> series;
    // By the counter's name.
    std::map<std::string, Series> counted;
    std::vector<EndedWait> ended_waits;
    // None of them 0.
    std::vector<Resident> residents;

    // Those of every series and counter, and the wakers.
    template <typename Visit>
    void for_each_row(Visit visit) const {
        for (const Series& each : series) {
            std::ranges::for_each(each.rows, visit);
        }
        for (const auto& [name, each] : counted) {
            std::ranges::for_each(each.rows, visit);
        }
        for (const EndedWait& row : ended_waits) {
            visit(row.waiter);
            visit(row.waker);
        }
    }
};

}  // namespace ecap
