#pragma once

#include <cstdint>
#include <functional>

#include "record/kernel/bpf_programs.h"
#include "record/kernel/sampler.h"

namespace erecord {

// Begins a wait for each thread of a target that is asleep now, as no switch will. Its stack is
// read from here, and so has no interpreter frames. Returns whether all could be begun.
bool open_existing_waits(const BpfPrograms& programs, uint32_t period,
                         const std::function<bool(uint32_t pid)>& is_target, SampleSink& sink);

}  // namespace erecord
