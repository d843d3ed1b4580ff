#pragma once

#include <array>
#include <future>
#include <span>
#include <vector>

#include "bpf/event/alloc/alloc_wire.h"
#include "format/base/unique_fd.h"
#include "record/model/heap_prober.h"

namespace erecord {

// Probes last as long as these are open, so they leave with the recorder however that ends.
using ProbeLinks = std::vector<ecap::UniqueFd>;

// The attach type that programs need for a set of probes in one link, or 0 where the kernel cannot
// limit such a link to one process.
int attach_type_for_sets();

// What a hit costs the thread, as measured on the recorder itself.
struct HitCosts {
    uint64_t emulated_ns = 0;
    uint64_t stepped_ns = 0;

    uint64_t of(const Probe& probe) const { return probe.is_stepped ? stepped_ns : emulated_ns; }
};

// Sets and removes the kernel's probes on instructions in files.
class Uprobes {
public:
    // By call. With `has_cookies` they are all one.
    Uprobes(const std::array<int, HEAP_CALLS>& programs, bool has_cookies, bool has_sets)
        : programs_(programs), has_cookies_(has_cookies), has_sets_(has_sets) {}

    // In one process, or with a `pid` of 0 in all. Returns an errno, or 0.
    int attach(int file, std::span<const Probe> probes, uint32_t pid, ProbeLinks& links) const;
    // It does not wait for the kernel, which takes up to a tenth of a second for each link.
    void detach(ProbeLinks& links);
    bool is_detaching();

    const HitCosts& costs();

private:
    int attach_set(const std::string& path, std::span<const Probe> probes, uint32_t pid,
                   ProbeLinks& links) const;
    int attach_one(const std::string& path, const Probe& probe, uint32_t pid,
                   ProbeLinks& links) const;

    std::array<int, HEAP_CALLS> programs_;
    bool has_cookies_;
    // Otherwise each probe is a link, and takes as long to remove as a whole set.
    bool has_sets_;
    HitCosts costs_;
    ProbeLinks to_detach_;
    std::future<void> detaching_;
};

}  // namespace erecord
