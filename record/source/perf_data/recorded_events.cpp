#include "record/source/perf_data/recorded_events.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <functional>

#include "format/base/limits.h"
#include "format/base/text.h"
#include "format/base/time_units.h"
#include "record/model/counter.h"

namespace erecord {
namespace {

// The kernel's timer goes no faster, whatever it is asked for.
constexpr uint64_t kShortestPeriodNs = 10 * ecap::kMicrosecond;
constexpr uint64_t kLongestPeriodNs = 3600 * ecap::kSecond;
constexpr size_t kLongestName = 100;
// A CPU with two kinds of core has a unit for each, whose number is in the upper half.
constexpr unsigned kUnitShift = 32;

bool is_software(const perf_event_attr& attributes, uint64_t config) {
    return attributes.type == PERF_TYPE_SOFTWARE && attributes.config == config;
}

// Without a period, it is only read when its group's leader takes a sample.
bool is_timer(const perf_event_attr& attributes) {
    return attributes.sample_period != 0 && (is_software(attributes, PERF_COUNT_SW_CPU_CLOCK) ||
                                             is_software(attributes, PERF_COUNT_SW_TASK_CLOCK));
}

bool is_generic(const perf_event_attr& attributes) {
    return attributes.type == PERF_TYPE_HARDWARE || attributes.type == PERF_TYPE_HW_CACHE;
}

std::string mode_of(const perf_event_attr& attributes) {
    return attributes.exclude_kernel == attributes.exclude_user ? ""
           : attributes.exclude_kernel                          ? ":u"
                                                                : ":k";
}

// In the form of a tracepoint's, so that -e can name it.
std::string foreign_name(std::string_view typed) {
    std::string name = ecap::lower_case(typed.substr(0, kLongestName));
    std::ranges::replace_if(
        name, [](unsigned char letter) { return !std::isalnum(letter) && letter != '-'; }, '_');
    return "perf:" + name.substr(0, std::max<size_t>(name.find_last_not_of('_') + 1, 1));
}

std::string name_of(const ecap::perf::Event& event) {
    const perf_event_attr& attributes = event.attributes;
    const uint64_t config =
        is_generic(attributes) ? attributes.config & UINT32_MAX : attributes.config;
    for (const NamedCounter& known : named_counters()) {
        if (static_cast<uint32_t>(known.kind) == attributes.type && known.config == config) {
            return std::string(known.name) + mode_of(attributes);
        }
    }
    if (const std::optional<Counter> typed = Counter::parse(event.name);
        typed && static_cast<uint32_t>(typed->kind) == attributes.type) {
        return typed->name;
    }
    return foreign_name(event.name.empty()
                            ? fmt::format("type{}-config{}", attributes.type, attributes.config)
                            : event.name);
}

// Those with the most samples, or else the one that was meant to take them.
std::vector<bool> choose(const ecap::perf::Description& file, const ecap::perf::Survey& survey) {
    const bool is_sampled = std::ranges::any_of(
        file.events, [](const auto& event) { return event.attributes.sample_period != 0; });
    std::vector<size_t> ranked;
    for (size_t index = 0; is_sampled && index < file.events.size(); ++index) {
        if (!is_software(file.events[index].attributes, PERF_COUNT_SW_DUMMY)) {
            ranked.push_back(index);
        }
    }
    std::ranges::stable_sort(ranked, std::greater(), [&](size_t index) {
        return is_timer(file.events[index].attributes) ? UINT64_MAX : survey.events[index].samples;
    });
    std::vector<bool> chosen(file.events.size());
    for (size_t rank = 0; rank < std::min(ranked.size(), ecap::limits::kCounters); ++rank) {
        chosen[ranked[rank]] = true;
    }
    return chosen;
}

}  // namespace

RecordedEvents::RecordedEvents(const ecap::perf::Description& file,
                               const ecap::perf::Survey& survey) {
    const std::vector<bool> chosen = choose(file, survey);
    std::vector<std::string> left_out;
    for (size_t index = 0; index < file.events.size(); ++index) {
        const ecap::perf::Event& event = file.events[index];
        if (!chosen[index]) {
            types_.push_back(nullptr);
            if (const uint64_t samples = survey.events[index].samples) {
                left_out.push_back(fmt::format("{} ({})", name_of(event), samples));
            }
        } else if (is_timer(event.attributes) && timer_period_ns_ == 0) {
            add_timer(event.attributes);
            types_.push_back(&kDefaultEvent);
        } else {
            types_.push_back(add_counter(event));
        }
    }
    if (!left_out.empty()) {
        warnings_.push_back(fmt::format(
            "a capture holds {} events, so those with the fewest samples are left out: {}",
            ecap::limits::kCounters, fmt::join(left_out, ", ")));
    }
}

void RecordedEvents::add_timer(const perf_event_attr& attributes) {
    timer_period_ns_ = std::clamp<uint64_t>(
        attributes.freq ? ecap::kSecond / attributes.sample_freq : attributes.sample_period,
        kShortestPeriodNs, kLongestPeriodNs);
    if (const std::string mode = mode_of(attributes); !mode.empty()) {
        warnings_.push_back(fmt::format("perf's timer took no samples in {}",
                                        mode == ":u" ? "the kernel" : "programs"));
    }
}

const EventType* RecordedEvents::add_counter(const ecap::perf::Event& event) {
    const perf_event_attr& attributes = event.attributes;
    if (attributes.freq && frequency_hz_ == 0) {
        frequency_hz_ = attributes.sample_freq;
    }
    std::string name = name_of(event);
    const uint64_t unit = is_generic(attributes) ? attributes.config >> kUnitShift : 0;
    const auto known = std::ranges::find(counters_, name, &ecap::Origin::Counter::name);
    if (known != counters_.end()) {
        // Different kinds of core add up. The same event twice would count double.
        std::vector<uint64_t>& units = units_[known - counters_.begin()];
        if (std::ranges::count(units, unit) == 0) {
            units.push_back(unit);
            return &catalog_.counter(name);
        }
        name = foreign_name(fmt::format("{}-{}", counters_.size() + 1, name));
    }
    counters_.push_back({name, attributes.freq ? 0 : attributes.sample_period});
    units_.push_back({unit});
    return &catalog_.counter(name);
}

const EventType* RecordedEvents::first() const {
    return timer_period_ns_ != 0 ? &kDefaultEvent
           : counters_.empty()   ? nullptr
                                 : catalog_.find(counters_.front().name);
}

void RecordedEvents::describe(ecap::Origin& origin) const {
    origin.has_series[series_of(kDefaultEvent)] = timer_period_ns_ != 0;
    origin.counters = counters_;
    if (timer_period_ns_ != 0 || frequency_hz_ != 0) {
        origin.period_ns = timer_period_ns_ != 0
                               ? timer_period_ns_
                               : std::max(ecap::kSecond / frequency_hz_, kShortestPeriodNs);
        origin.frequency_hz =
            std::max<uint64_t>((ecap::kSecond + origin.period_ns / 2) / origin.period_ns, 1);
    }
}

}  // namespace erecord
