#pragma once

#include <linux/perf_event.h>

#include <string>
#include <vector>

#include "format/capture/capture_writer.h"
#include "record/model/counter.h"

namespace erecord {

// It is disabled, and takes a sample for each `period` events or else at `frequency_hz`.
perf_event_attr counter_event(const Counter& counter, uint64_t period, uint32_t frequency_hz);

// Whether this machine has it, and can sample it. A lack of rights is no reason to say no.
bool has_counter(const Counter& counter);

// Whether it counts only while the kernel's own code runs.
bool happens_in_kernel(const Counter& counter);

// Looks a tracepoint's number up. Throws Error where this machine lacks the counter.
void settle_counter(Counter& counter);

// As SUBSYSTEM:NAME, sorted. Throws Error where they cannot be listed.
std::vector<std::string> list_tracepoints();

ecap::RunningNote remark_on_multiplexing(const Counter& counter);
ecap::RunningNote remark_on_missed_cpus(const Counter& counter, size_t cpus);

}  // namespace erecord
