#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "format/base/unique_fd.h"
#include "format/capture/series.h"
#include "record/model/ending.h"
#include "record/model/mapping.h"

namespace erecord {

// What a probed instruction is. The order is that in which probes must be set: a block's release
// has to be seen from the moment that it can be sampled.
enum class HeapCall : uint8_t {
    // One by which a function that allocates returns.
    kReturn,
    // The same by a jump to a function such as memset, which returns its first argument.
    kReturnOfArgument,
    // The entries of functions with the arguments of these.
    kFree,
    kMunmap,
    kMmap,
    kMremap,
    kRealloc,
    kReallocarray,
    kMalloc,
    kCalloc,
    kMemalign,
    kPosixMemalign,
    // The first of the preloaded sampler's sites.
    kSampler,
    // Of a garbage collector that samples its own heap.
    kCollectedSample,
    kCollectedFree,
    kEndOfMarking,
    kEndOfSweeping,
};

struct Probe {
    uint64_t file_offset = 0;
    HeapCall call = HeapCall::kReturn;
    // The kernel cannot emulate the instruction, which takes a second trap.
    bool is_stepped = false;
};

// The probes that one file has room for, in the order of their calls.
struct ProbedFile {
    ecap::UniqueFd file;
    uint64_t device = 0;
    uint64_t inode = 0;
    std::vector<Probe> probes;
    // From the kCollectedSample to the variable with the mean bytes between samples, or 0.
    int64_t interval_distance = 0;
};

// Which files tell of one program's heap.
struct ProbePlan {
    // 0 for every process that maps them.
    uint32_t pid = 0;
    // Of the program, where that was during the recording.
    uint64_t began_ns = 0;
    uint64_t ended_ns = kForever;
    // That of its Process; 0 before it runs.
    uint64_t serial = 0;
    // It was forked from that one, and so has its breakpoints. Otherwise 0.
    uint32_t parent_pid = 0;
    std::shared_ptr<const ProbedFile> sampler;
    // Empty where the sampler sees all.
    std::vector<std::shared_ptr<const ProbedFile>> allocators;
    std::shared_ptr<const ProbedFile> collector;
};

// What a collector had sampled, and found in use, before its probes were set.
struct EarlierHeap {
    // The blocks of one size and stack.
    struct Record {
        uint64_t address = 0;
        uint64_t counters = 0;
        uint64_t size = 0;
        uint64_t count = 0;
        // As in a RawStack.
        std::vector<uint64_t> frames;
        Ending ending = Ending::kComplete;
    };

    uint32_t pid = 0;
    std::string name;
    uint64_t time_ns = 0;
    uint64_t interval = 0;
    // How many blocks a record's counters say that it has now, with later ones.
    size_t counters_bytes = 0;
    uint64_t (*count_held)(std::string_view counters) = nullptr;
    std::vector<Record> records;
};

struct EndOfProgram {
    uint32_t pid = 0;
    // Its identity as its events told it.
    uint64_t start_time = 0;
    uint32_t exec_id = 0;
    uint64_t time_ns = 0;
    // An exec frees all.
    ecap::ReleaseCause cause = ecap::ReleaseCause::kProcessEnded;
};

// The way back from the stack stage, which reads the files, to a source that sets probes.
class HeapProber {
public:
    virtual ~HeapProber() = default;
    // It replaces the pid's last one.
    virtual void probe(const ProbePlan& plan) = 0;
    virtual void take_up(EarlierHeap heap) = 0;
    virtual void on_end(const EndOfProgram& end) = 0;
    // What users must know to read the allocations. It names no process or file.
    virtual void remark(const char* reason, const char* text) = 0;
};

}  // namespace erecord
