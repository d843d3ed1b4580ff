#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <memory>

#include "record/source/perf/perf_events.h"

namespace erecord {

// By their CPUs.
using SampleBuffers = std::map<int, std::unique_ptr<PerfBuffer>>;

// Only the first sample of new code brings its name along, and the next may be another CPU's.
// Returns the most bytes that were waiting in one buffer.
size_t drain_in_time_order(const SampleBuffers& buffers,
                           const std::function<void(int cpu, const PerfBuffer::Record&)>& handler);

}  // namespace erecord
