#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "format/module.h"

namespace erecord {

class Binary;

inline constexpr uint64_t kForever = UINT64_MAX;

// An executable mapping as the kernel describes it.
struct MappedRange {
    uint64_t start = 0;
    uint64_t end = 0;
    uint64_t file_offset = 0;
    uint64_t device = 0;
    uint64_t inode = 0;
    // Where the source tells it.
    uint64_t inode_generation = 0;
    std::string path;
};

struct Mapping {
    uint64_t start = 0;
    uint64_t end = 0;
    uint64_t file_offset = 0;
    std::shared_ptr<Binary> binary;
    // It holds for [from_ns, until_ns).
    uint64_t from_ns = 0;
    uint64_t until_ns = kForever;
    // When /proc showed it; 0 where an event did.
    uint64_t snapshot_ns = 0;
    // The segment of the capture that has a row for it.
    mutable uint64_t written_in_segment = 0;

    bool contains(uint64_t address) const { return address - start < end - start; }
    ecap::FileOffset to_file_offset(uint64_t address) const {
        return ecap::FileOffset{address - start + file_offset};
    }
};

// One process's executable mappings, now and in the recent past.
class AddressSpace {
public:
    const Mapping* find(uint64_t address, uint64_t time_ns) const;
    const std::vector<Mapping>& live() const { return live_; }
    // What other code has taken the place of.
    const std::vector<Mapping>& replaced() const { return replaced_; }

    // Both return whether code was replaced by other code.
    bool map(const Mapping& mapping);
    // Takes in a snapshot after events were missed since `gap_start_ns`. What differs from before
    // may have changed at any time in between, so it is unknown for that time.
    bool reconcile(const std::vector<Mapping>& snapshot, uint64_t gap_start_ns);

    void release_live() { live_ = std::vector<Mapping>(); }
    void forget_replaced_before(uint64_t time_ns);

private:
    std::vector<Mapping> live_;  // by address
    std::vector<Mapping> replaced_;
};

}  // namespace erecord
