#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace erecord {

// An event that the kernel or the CPU counts, as perf names it.
struct Counter {
    // In the order of their perf types.
    enum class Kind { kHardware, kSoftware, kTracepoint, kCache, kRaw };

    // One spelling for all that mean the same: "page-faults", "cycles:u", "r1a8",
    // "sched:sched_wakeup".
    std::string name;
    Kind kind = Kind::kSoftware;
    // That of a tracepoint is the machine's to tell.
    uint64_t config = 0;
    bool counts_user = true;
    bool counts_kernel = true;

    // Empty where the text names none, whatever this machine has.
    static std::optional<Counter> parse(std::string_view text);
    bool is_of_cpu() const { return kind != Kind::kSoftware && kind != Kind::kTracepoint; }
};

struct NamedCounter {
    std::string_view name;
    Counter::Kind kind;
    uint64_t config;
    std::string_view other_name;
};

std::span<const NamedCounter> named_counters();

// Two counters whose quotient tables show, where a capture has both.
struct CounterRatio {
    std::string_view numerator, denominator, title, key, phrase;
};
inline constexpr CounterRatio kCounterRatio{"instructions", "cycles", "IPC", "ipc",
                                            "instructions per cycle"};

}  // namespace erecord
