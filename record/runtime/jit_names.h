#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "record/capture/segment_builder.h"
#include "record/process/binary.h"
#include "record/runtime/perf_map.h"

namespace erecord {

// Names one process's sampled JIT code from its /tmp/perf-PID.map, which may be written at any
// time.
class JitNames {
public:
    // Notes who the process is, while it is there to ask.
    explicit JitNames(const Process& process);

    void note(uint64_t address) { has_news_ |= sampled_.try_emplace(address).second; }
    bool has_samples() const { return !sampled_.empty(); }
    size_t entries() const { return index_.size(); }

    struct Limits {
        size_t entries;
        // Of the segment or of the process.
        bool is_last_chance;
    };
    // Reads on in the map, and names what was noted. Returns why the map is of no use, if it is
    // not.
    std::optional<std::string> update(const Process& process, SegmentBuilder& segment,
                                      const Limits& limits);
    // The next segment names its own frames.
    void end_segment() { sampled_ = decltype(sampled_)(); }

private:
    static constexpr uint64_t kNoLine = UINT64_MAX;

    struct Naming {
        uint64_t line_offset = kNoLine;
        // Empty while it has no name.
        std::optional<size_t> name_hash;
    };

    void identify(const Process& process);
    bool is_owner(uint32_t uid) const;
    std::optional<std::string> open(const Process& process);
    std::string read(uint64_t offset, size_t bytes) const;
    void restart();
    void read_on(const Limits& limits, bool is_finished);
    void name_sampled(const Process& process, SegmentBuilder& segment);

    // As the process itself sees it.
    uint32_t pid_ = 0;
    std::vector<uint32_t> uids_;
    uint64_t start_ns_ = 0;

    ecap::UniqueFd folder_;
    ecap::UniqueFd file_;
    FileVersion version_;
    PerfMapIndex index_;
    uint64_t indexed_bytes_ = 0;
    // What came last in those. Where that changes, the file was written anew.
    std::string last_bytes_;
    // By address, in this segment.
    tsl::robin_map<uint64_t, Naming> sampled_;
    bool has_news_ = false;
};

}  // namespace erecord
