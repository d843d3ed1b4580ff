#pragma once

#include <linux/perf_event.h>

#include <array>
#include <cstdint>
#include <string_view>

#include "record/model/stack_copy.h"

namespace erecord {

// A record of the sampling timer, or of a counter. It points into the record.
struct PerfSample {
    // Which fields a record has.
    struct Layout {
        SampledRegisters registers;
        bool has_timer_id = false;
        bool has_link = false;
        bool has_period = false;
        // Of the event's reading, which opens with its count. With 0 there is no stream ID either.
        size_t reading_words = 0;
    };

    PerfSample(std::string_view body, const Layout& layout);

    static uint64_t time_of(std::string_view body);

    bool has_registers() const { return abi != PERF_SAMPLE_REGS_ABI_NONE; }

    uint32_t pid = 0;
    uint32_t tid = 0;
    uint64_t time_ns = 0;
    uint64_t timer_id = 0;
    uint64_t period = 0;
    // Each inherited copy of an event has an ID and a count of its own.
    uint64_t stream_id = 0;
    uint64_t count = 0;
    // The kernel's frames, as words.
    std::string_view call_chain;
    uint64_t abi = PERF_SAMPLE_REGS_ABI_NONE;
    // By their DWARF numbers.
    std::array<uint64_t, kMostRegisters> registers{};
    uint64_t sp = 0;
    std::string_view stack;
    // The link register where the tick fell, which may be in the kernel.
    uint64_t link = 0;
    uint64_t cgroup_id = 0;
};

}  // namespace erecord
