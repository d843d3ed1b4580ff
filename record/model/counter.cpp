#include "record/model/counter.h"

#include <fmt/format.h>
#include <linux/perf_event.h>

#include <algorithm>
#include <charconv>

#include "format/base/text.h"

namespace erecord {
namespace {

using enum Counter::Kind;

static_assert(static_cast<int>(kRaw) == PERF_TYPE_RAW &&
              static_cast<int>(kSoftware) == PERF_TYPE_SOFTWARE);

constexpr size_t kLongestName = 128;
constexpr uint64_t kMisses = PERF_COUNT_HW_CACHE_RESULT_MISS << 16;

constexpr NamedCounter kNamed[] = {
    {"page-faults", kSoftware, PERF_COUNT_SW_PAGE_FAULTS, "faults"},
    {"minor-faults", kSoftware, PERF_COUNT_SW_PAGE_FAULTS_MIN},
    {"major-faults", kSoftware, PERF_COUNT_SW_PAGE_FAULTS_MAJ},
    {"context-switches", kSoftware, PERF_COUNT_SW_CONTEXT_SWITCHES, "cs"},
    {"cpu-migrations", kSoftware, PERF_COUNT_SW_CPU_MIGRATIONS, "migrations"},
    {"alignment-faults", kSoftware, PERF_COUNT_SW_ALIGNMENT_FAULTS},
    {"emulation-faults", kSoftware, PERF_COUNT_SW_EMULATION_FAULTS},
    {"cycles", kHardware, PERF_COUNT_HW_CPU_CYCLES, "cpu-cycles"},
    {"instructions", kHardware, PERF_COUNT_HW_INSTRUCTIONS},
    {"cache-references", kHardware, PERF_COUNT_HW_CACHE_REFERENCES},
    {"cache-misses", kHardware, PERF_COUNT_HW_CACHE_MISSES},
    {"branches", kHardware, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, "branch-instructions"},
    {"branch-misses", kHardware, PERF_COUNT_HW_BRANCH_MISSES},
    {"bus-cycles", kHardware, PERF_COUNT_HW_BUS_CYCLES},
    {"ref-cycles", kHardware, PERF_COUNT_HW_REF_CPU_CYCLES},
    {"stalled-cycles-frontend", kHardware, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND,
     "idle-cycles-frontend"},
    {"stalled-cycles-backend", kHardware, PERF_COUNT_HW_STALLED_CYCLES_BACKEND,
     "idle-cycles-backend"},
    {"L1-dcache-loads", kCache, PERF_COUNT_HW_CACHE_L1D},
    {"L1-dcache-load-misses", kCache, PERF_COUNT_HW_CACHE_L1D | kMisses},
    {"L1-icache-load-misses", kCache, PERF_COUNT_HW_CACHE_L1I | kMisses},
    {"LLC-loads", kCache, PERF_COUNT_HW_CACHE_LL},
    {"LLC-load-misses", kCache, PERF_COUNT_HW_CACHE_LL | kMisses},
    {"dTLB-load-misses", kCache, PERF_COUNT_HW_CACHE_DTLB | kMisses},
    {"iTLB-load-misses", kCache, PERF_COUNT_HW_CACHE_ITLB | kMisses},
};

std::optional<Counter> parse_plain(std::string_view name) {
    for (const NamedCounter& known : kNamed) {
        if (name == ecap::lower_case(known.name) || (!name.empty() && name == known.other_name)) {
            return Counter{std::string(known.name), known.kind, known.config};
        }
    }
    if (!name.starts_with('r')) {
        return std::nullopt;
    }
    name.remove_prefix(name.starts_with("r0x") ? 3 : 1);
    uint64_t code = 0;
    const auto [end, error] = std::from_chars(name.begin(), name.end(), code, 16);
    return error == std::errc() && end == name.end()
               ? std::optional(Counter{fmt::format("r{:x}", code), kRaw, code})
               : std::nullopt;
}

// It becomes part of a path.
bool is_tracepoint_word(std::string_view word) {
    return !word.empty() &&
           word.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-") == word.npos;
}

}  // namespace

std::span<const NamedCounter> named_counters() {
    return kNamed;
}

std::optional<Counter> Counter::parse(std::string_view text) {
    const std::string name = ecap::lower_case(ecap::trimmed(text));
    const size_t colon = name.find(':');
    const std::string head = name.substr(0, colon);
    const std::string tail = colon == name.npos ? "" : name.substr(colon + 1);
    std::optional<Counter> counter = parse_plain(head);
    if (!counter) {
        return name.size() <= kLongestName && is_tracepoint_word(head) && is_tracepoint_word(tail)
                   ? std::optional(Counter{name, kTracepoint})
                   : std::nullopt;
    }
    if (tail == "u" || tail == "k") {
        counter->name += ':' + tail;
        (tail == "u" ? counter->counts_kernel : counter->counts_user) = false;
    } else if (colon != name.npos && tail != "uk" && tail != "ku") {
        return std::nullopt;
    }
    return counter;
}

}  // namespace erecord
