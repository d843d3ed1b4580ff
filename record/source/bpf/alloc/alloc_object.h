#pragma once

#include "record/source/bpf/alloc/uprobes.h"
#include "record/source/bpf/bpf_object.h"
#include "record/source/bpf/bpf_programs.h"
#include "record/source/bpf/map_sizes.h"

namespace erecord {

// The loaded programs of this event.
class AllocObject : public BpfObject {
public:
    // Throws Error.
    AllocObject(const BpfPrograms& programs, const MapSizes& sizes);

    const settings& config() const { return config_; }
    int map_fd(const char* name) const;
    size_t most_processes() const;
    Uprobes make_uprobes() const;

private:
    AllocObject(const BpfPrograms& programs, const MapSizes& sizes, const settings& config);

    settings config_;
    int attach_type_;
};

}  // namespace erecord
