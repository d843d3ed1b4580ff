#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "bpf/core/core_wire.h"
#include "record/source/bpf/libbpf_support.h"
#include "record/source/bpf/map_sizes.h"
#include "record/system/name_pattern.h"

struct cpu_bpf;

namespace erecord {

// The object that is always loaded, with its tracepoints attached. Nothing is pinned, so all of it
// leaves the kernel with this process, however that ends.
class BpfPrograms {
public:
    // `name` may be null. Throws Error, with the reason and the fix.
    BpfPrograms(const settings& wanted, const MapSizes& sizes, const NamePattern* name,
                bool verbose);

    cpu_bpf& object() const { return *object_; }
    const settings& config() const;
    shared_globals& globals() const;
    std::span<rule_bucket> rules() const { return rules_.entries(); }

private:
    std::unique_ptr<cpu_bpf, void (*)(cpu_bpf*)> object_;
    SharedArray<rule_bucket> rules_;
};

}  // namespace erecord
