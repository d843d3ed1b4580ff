#include "report/fleet/merging.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "report/fleet/rows.h"
#include "report/profile/profile.h"

namespace ereport::fleet {

std::string Merging::columns(Expressions replaced) const {
    const auto choose = [&](bool is_used, std::string_view name, std::string used,
                            std::string_view zero) {
        replaced.try_emplace(name, is_used ? std::move(used) : std::string(zero));
    };
    const auto any = [&](bool is_used, std::string_view name, std::string_view zero) {
        choose(is_used, name, fmt::format("any({})", name), zero);
    };
    constexpr std::string_view kNoStack = "toFixedString('', 16)";
    replaced.insert({{"thread", "min(thread)"},
                     {"time_ns", "min(time_ns)"},
                     {"occurrences", "sum(occurrences)"}});
    any(has_spans, "slice", "toUInt64(0)");
    any(has_cpu, "cpu_plus_one", "toUInt32(0)");
    choose(has_values, "value1", "sum(value1)", "toUInt64(0)");
    choose(has_values, "value2", "sum(value2)", "toUInt64(0)");
    choose(has_values, "heaviest", "max(heaviest)", "toUInt64(0)");
    any(has_values, "queueing", "toUInt8(0)");
    choose(!stays_apart.empty(), "ordinal",
           fmt::format("toUInt32(any(if({}, ordinal, 0)))", stays_apart), "toUInt32(0)");
    choose(has_spans, "from_ns", "argMax(from_ns, length_ns)", "toUInt64(0)");
    choose(has_spans, "length_ns", "max(length_ns)", "toUInt64(0)");
    any(has_spans, "outcome", "toUInt8(0)");
    any(has_spans, "length_class", "toUInt8(0)");
    any(has_spans, "waker_thread", "toUInt64(0)");
    any(has_spans, "waker_stack", kNoStack);
    any(has_spans, "lock_stack", kNoStack);
    return column_list<Measure>(replaced);
}

// Keys of 32 bytes at most get the engine's fast hash table.
std::string Merging::group_by() const {
    std::vector<std::string> all = keys;
    if (!stays_apart.empty()) {
        all.push_back(fmt::format(
            "if({}, sipHash64(concat(toString(slice), ' ', toString(ordinal))), 0)", stays_apart));
    }
    return all.empty()       ? "stack"
           : all.size() == 1 ? "stack, " + all.front()
                             : fmt::format("stack, cityHash64({})", fmt::join(all, ", "));
}

Merging merging_of_sums(std::string_view event, std::vector<std::string> keys) {
    if (event == kWaitEvent.name) {
        // Both decide a row's cause.
        keys.insert(keys.end(), {"queueing", "value1 = 0"});
    }
    return {.keys = std::move(keys), .has_values = event != kDefaultEvent.name};
}

}  // namespace ereport::fleet
