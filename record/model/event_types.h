#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "format/base/units.h"
#include "format/capture/series.h"

namespace erecord {

// What the values of an event are measured in.
struct EventUnit {
    std::string_view name;  // as pprof spells it
    std::string (*format)(uint64_t) = nullptr;
    // Ends the name of a database's column.
    std::string_view column_suffix;
    // Ends a JSON key, whose value is divided by `json_divisor`.
    std::string_view json_suffix;
    double json_divisor = 1;
    // `top`, `folded` and the page count in steps of this size, and `top` has this title for them.
    uint64_t step = 1;
    std::string_view step_title;
    // Why a report is refused whose amounts add up to more than ecap::limits::kQuantity.
    std::string_view total_past_limit;
};

inline constexpr EventUnit kNanoseconds{
    .name = "nanoseconds",
    .format = ecap::format_duration,
    .column_suffix = "_ns",
    .json_suffix = "_s",
    .json_divisor = 1e9,
    .step = 1000,
    .step_title = "TOTAL_US",
    .total_past_limit = "the total time is past the limit of 146 years",
};

inline constexpr EventUnit kBytes{
    .name = "bytes",
    .format = ecap::format_size,
    .column_suffix = "_bytes",
    .json_suffix = "_bytes",
    .step_title = "BYTES",
    .total_past_limit = "the total size is past the limit of 2^62 bytes",
};

inline constexpr EventUnit kEvents{
    .name = "count",
    .format = ecap::format_count,
    .column_suffix = "_events",
    .json_suffix = "_events",
    .step_title = "EVENTS",
    .total_past_limit = "the total count is past the limit of 2^62",
};

// How a row comes by its values. They add up to its amount, by which reports weigh it.
enum class EventScale {
    // Its one value is its count times the recording's period.
    kByPeriod,
    kAsRecorded,
    // Spans of time, one after the other, that end at the row's time. Reports cut them to size.
    kSpans,
    // Its count and its one value are estimates. A second tells from how many samples.
    kEstimated,
};

struct EventValue {
    // In JSON keys, columns and pprof's sample types.
    std::string_view key;
    // Follows a sum of it in a sentence.
    std::string_view phrase;
};

// How ereport shows a type of event.
struct EventReport {
    EventUnit unit;
    EventScale scale = EventScale::kAsRecorded;
    std::array<EventValue, ecap::kMostValues> values;
    // One occurrence. It names the database's table; its plural names the view, pprof's count and
    // the JSON object.
    std::string_view noun;
    // pprof's sample type for the count, where that is not the plural.
    std::string_view count_key;
    // pprof's sample type for the amount, and the JSON key that says whether a capture has any.
    std::string_view amount_key;
    // Follows an amount on the page.
    std::string_view amount_phrase;
    // Of its line in `info`.
    std::string_view info_title;
    // In the page's menu.
    std::string_view page_label;
    // What an amount per time is, on the page's timeline.
    std::string_view rate_phrase;
    // Its stacks all end in one function, so self amounts say nothing.
    bool sorts_by_total = false;

    // A flag of both programs that asks for it, and what help and messages call it and its steps.
    std::string_view flag;
    std::string_view description;
    std::string_view steps;

    constexpr bool is_periodic() const { return scale == EventScale::kByPeriod; }
    constexpr bool is_estimated() const { return scale == EventScale::kEstimated; }
    constexpr std::span<const EventValue> used_values() const {
        return {values.begin(), std::ranges::find(values, std::string_view(), &EventValue::key)};
    }
    constexpr size_t stored_values() const {
        return is_periodic() ? 0 : used_values().size() + (is_estimated() ? 1 : 0);
    }
    std::string plural() const { return std::string(noun) + 's'; }
};

// Something that happens to a thread, and that a recording counts by stack.
struct EventType {
    // One of ecap::kSeriesNames, or a counter's.
    std::string_view name;
    // For `erecord -e list`.
    std::string_view help;
    // The event whose recording yields it. Empty where erecord's -e takes its own name.
    std::string_view comes_with;
    // Whether each occurrence is a sample: one that is taken is written, or lost for a reason.
    bool counts_as_samples = false;
    // Otherwise, the warning for any that found no room.
    std::string_view loss_warning;
    // Its line in the recorder's summary: a format for its amount over the unit's `json_divisor`,
    // and then as the unit writes it.
    std::string_view summary;
    // Its stack is taken inside a tracepoint of this kernel function, which is no part of it.
    std::string_view traced_function;
    // It happens in few places, so rules for those soon repay their teaching.
    bool has_few_stacks = false;
    // Its stack is taken at a probe, whose function is no part of it.
    bool is_probed = false;
    // Its rows are of waits, and so have causes.
    bool has_causes = false;
    EventReport report;
    // Only of a counter: the number that an EventCatalog has given its series.
    size_t counter_series = 0;
};

// In the order of ecap::kSeriesNames.
inline constexpr std::array<EventType, ecap::kSeriesCount> kEventTypes{{
    {.name = "cpu",
     .help = "Where threads run",
     .counts_as_samples = true,
     .report = {.unit = kNanoseconds,
                .scale = EventScale::kByPeriod,
                .values = {{{"cpu", "of CPU"}}},
                .noun = "sample",
                .amount_key = "cpu",
                .amount_phrase = "of CPU",
                .info_title = "CPU time",
                .page_label = "On CPU",
                .rate_phrase = "CPUs busy",
                .description = "CPU samples"}},
    {.name = "waits",
     .help = "Where threads wait, and how long",
     .loss_warning = "some waits were lost, as there was no room for their stacks",
     .summary = "{:.3f} s off the CPU (ereport --off-cpu); `ereport waits` says why",
     .traced_function = "__schedule",
     .has_few_stacks = true,
     .has_causes = true,
     .report = {.unit = kNanoseconds,
                .scale = EventScale::kSpans,
                .values = {{{"blocked", "blocked"}, {"runnable", "runnable"}}},
                .noun = "wait",
                .amount_key = "off_cpu",
                .amount_phrase = "off the CPU",
                .info_title = "Off CPU",
                .page_label = "Off CPU",
                .rate_phrase = "threads waiting",
                .sorts_by_total = true,
                .flag = "--off-cpu",
                .description = "time off the CPU",
                .steps = "microseconds waited"}},
    {.name = "alloc",
     .help = "What allocates memory, and what of it is still held",
     .summary = "{1} allocated (ereport -e alloc)",
     .has_few_stacks = true,
     .is_probed = true,
     .report = {.unit = kBytes,
                .scale = EventScale::kEstimated,
                .values = {{{"size", "allocated"}}},
                .noun = "allocation",
                .count_key = "alloc_objects",
                .amount_key = "alloc_space",
                .amount_phrase = "allocated",
                .info_title = "Allocated",
                .page_label = "Allocated",
                .rate_phrase = "allocated a second",
                .description = "allocations",
                .steps = "bytes allocated"}},
    {.name = "live",
     .comes_with = "alloc",
     .summary = "{1} not freed (ereport -e live)",
     .report = {.unit = kBytes,
                .scale = EventScale::kEstimated,
                .values = {{{"size", "held"}}},
                .noun = "block",
                .count_key = "inuse_objects",
                .amount_key = "inuse_space",
                .amount_phrase = "held",
                .info_title = "Live",
                .page_label = "Live",
                .rate_phrase = "held",
                .description = "live blocks",
                .steps = "bytes held"}},
    {.name = "wakeups",
     .comes_with = "waits",
     .traced_function = "try_to_wake_up",
     .has_few_stacks = true,
     .has_causes = true,
     .report = {.unit = kNanoseconds,
                .values = {{{"waited", "waited for them"}}},
                .noun = "wakeup",
                .amount_key = "waited_for",
                .amount_phrase = "waited for",
                .info_title = "Wakers",
                .page_label = "Wakers",
                .rate_phrase = "threads waiting",
                .sorts_by_total = true,
                .description = "wakers",
                .steps = "microseconds that others waited"}},
}};
static_assert(std::ranges::equal(kEventTypes, ecap::kSeries,
                                 [](const EventType& type, const ecap::SeriesLayout& series) {
                                     const size_t stored = type.report.stored_values();
                                     return type.name == series.name &&
                                            type.counts_as_samples == series.counts_as_samples &&
                                            stored == series.value_count;
                                 }));

// What is recorded and what a report weighs by, unless another is asked for.
inline constexpr const EventType& kDefaultEvent = kEventTypes.front();

consteval const EventType& event_type(std::string_view name) {
    return *std::ranges::find(kEventTypes, name, &EventType::name);
}

constexpr bool is_counter(const EventType& type) {
    return type.counter_series != 0;
}

constexpr size_t series_of(const EventType& type) {
    return is_counter(type) ? type.counter_series : &type - kEventTypes.data();
}

// The event whose recording yields it, which may be itself.
constexpr const EventType& source_of(const EventType& type) {
    return type.comes_with.empty()
               ? type  // NOLINT(bugprone-return-const-ref-from-parameter): all types are static
               : *std::ranges::find(kEventTypes, type.comes_with, &EventType::name);
}

// How a user asks erecord for it.
inline std::string flag_of(const EventType& type) {
    return type.report.flag.empty() ? "-e " + std::string(source_of(type).name)
                                    : std::string(type.report.flag);
}

// Its rows last until they are released, so a report shows those of one moment.
constexpr bool is_held(const EventType& type) {
    return series_of(type) == ecap::kHeldSeries;
}

constexpr bool is_default(const EventType& type) {
    return &type == &kDefaultEvent;
}

}  // namespace erecord
