#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "format/capture/capture_reader.h"
#include "format/capture/capture_writer.h"
#include "record/model/event_source.h"
#include "record/model/kernel_symbol.h"
#include "record/model/kernel_walker.h"
#include "record/model/mapping.h"
#include "record/model/process_facts.h"

namespace erecord {

// Running totals of the kernel's side.
struct SourceTotals {
    uint64_t taken = 0;
    std::vector<ecap::Loss> losses;
    uint64_t busy_ns = 0;
    std::vector<ecap::RecorderCost::Map> maps;
    std::vector<std::string> warnings;
    std::vector<ecap::RunningNote> notes;
};

// The targets that are alive.
using TargetList = std::function<std::vector<Sighting>()>;

// A source that samples this machine.
class LiveSource : public EventSource {
public:
    // Before it starts, for a source that does not keep track of them.
    virtual void learn_targets_from(const TargetList& /*targets*/) {}
    // Starts, or follows a change of CPUs.
    virtual void sample_on(const std::vector<int>& cpus) = 0;
    // Also samples these, and the children that they have from now on. Says whether any was new.
    virtual bool follow(const std::vector<Sighting>& processes) = 0;
    // The scope's descriptor now stands for another cgroup.
    virtual void follow_new_cgroup() = 0;
    // From now on, takes one sample in so many and counts it as that many.
    virtual void set_weight(uint32_t weight) = 0;
    virtual void stop() = 0;
    virtual SourceWalker& walker() = 0;
    // When to drain again, where no descriptor will say so.
    virtual uint64_t next_look_ns(uint64_t /*now_ns*/) const { return kForever; }
    virtual SourceTotals totals() const = 0;
    virtual std::optional<KernelSymbol> kernel_symbol(uint64_t address) = 0;
};

}  // namespace erecord
