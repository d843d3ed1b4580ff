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
#include "format/elf/module.h"

// A capture as its reader hands it over. capture.proto explains the fields.
namespace ecap {

using Labels = std::vector<std::pair<std::string, std::string>>;

struct Origin {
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
    std::array<bool, kSeriesCount> has_series{};
    bool redacted = false;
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
        // The middle of its chunk where the capture has no timeline.
        uint64_t time_ns = 0;
        uint32_t count = 0;
        uint32_t thread = 0;
        uint32_t user_stack = 0;
        uint32_t kernel_stack = 0;
        uint32_t interpreter_stack = 0;
        uint32_t ending = 0;
        uint32_t interpreter_ending = 0;
        uint32_t cpu_plus_one = 0;
    };
    struct Series {
        std::vector<Sample> rows;
        // By row, and apart from them so that a series with no values pays for none. Two vectors
        // that double side by side would leave holes in the heap.
        std::deque<Values> values;

        Values values_of(size_t row) const { return values.empty() ? Values{} : values[row]; }
    };

    uint64_t recording_id = 0;
    Origin origin;
    std::vector<Module> modules;
    std::vector<Process> processes;
    // By process and name.
    std::map<std::pair<uint32_t, std::string>, RuntimeUse> runtimes;
    std::vector<Thread> threads;
    std::vector<Function> functions;
    std::vector<Frame> frames;
    std::vector<Name> names;
    std::vector<Node> nodes;
    std::array<Series, kSeriesCount> series;
};

}  // namespace ecap
