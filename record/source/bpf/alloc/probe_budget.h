#pragma once

#include <cstdint>
#include <span>

#include "bpf/event/alloc/alloc_wire.h"
#include "format/base/time_units.h"

namespace erecord {

// Keeps the cost of probes on allocators under a share of their processes' CPU time. A process
// that is too costly first loses the probes that follow frees, and then has the rest only in
// bursts.
class ProbeBudget {
public:
    static constexpr uint64_t kLookNs = 50 * ecap::kMillisecond;

    struct Account {
        // Since the last look. The first includes the second.
        double cpu_ns = 0;
        double cost_ns = 0;
        // How much more it would cost to follow frees than to see only entries.
        double price_of_following = 1;

        probe_stage stage = STAGE_FOLLOWING;
        // What a sample counts as, in a burst that stands for the pause before it too.
        double scale = 1;

        uint64_t stage_ns = 0;
        uint64_t cheap_ns = 0;
        double paused_work_ns = 0;
        // In a look's time, when it was last probed.
        double probed_work_ns = 0;
    };

    explicit ProbeBudget(double percent) : percent_(percent) {}

    probe_stage first_stage() const { return balance_ns_ >= 0 ? STAGE_FOLLOWING : STAGE_ENTRIES; }
    // Sets each one's stage and scale. Without `may_add`, none gets more probes than it has.
    void adjust(std::span<Account* const> accounts, uint64_t elapsed_ns, bool may_add);

private:
    static constexpr double kMostCreditNs = 100.0 * ecap::kMillisecond;

    double percent_;
    double balance_ns_ = kMostCreditNs;
};

}  // namespace erecord
