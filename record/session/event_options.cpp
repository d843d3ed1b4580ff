#include "record/session/event_options.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "format/base/error.h"
#include "format/base/label_keys.h"
#include "format/base/limits.h"
#include "format/base/text.h"
#include "record/source/perf/counter_events.h"
#include "record/system/files.h"

namespace erecord {
namespace {

constexpr uint64_t kLongestInterval = 1 << 30;
constexpr uint64_t kLongestPeriod = uint64_t{1} << 40;
constexpr const EventType& kWaits = event_type("waits");

std::vector<std::string> pieces_of(const std::vector<std::string>& lists) {
    std::vector<std::string> pieces;
    for (std::string_view rest : lists) {
        do {
            pieces.emplace_back(ecap::trimmed(take_until(rest, ',')));
        } while (!rest.empty());
    }
    return pieces;
}

void add_counter(const std::string& name, SamplingSettings& sampling) {
    std::optional<Counter> counter = Counter::parse(name);
    if (!counter) {
        throw ecap::Error(fmt::format("-e: there is no event '{}'", name),
                          name.find_first_of(":/{*") == name.npos
                              ? "`erecord -e list` shows the events; write -e cpu,alloc for two"
                              : "`erecord -e list` shows the events; a counter may end in :u or "
                                ":k, and a raw one is written r1a8");
    }
    if (sampling.events->find(counter->name)) {
        return;
    }
    if (sampling.counters.size() == ecap::limits::kCounters) {
        throw ecap::Error(fmt::format("-e: there are more counters than the limit of {}",
                                      ecap::limits::kCounters),
                          "record fewer at a time");
    }
    settle_counter(*counter);
    sampling.counters.push_back({*counter, &sampling.events->counter(counter->name)});
}

void add_events(const EventWords& words, SamplingSettings& sampling) {
    sampling.has_timer = words.events.empty();
    for (const std::string& typed : pieces_of(words.events)) {
        const std::string name = ecap::lower_case(typed);
        const auto* type = std::ranges::find(kEventTypes, name, &EventType::name);
        // These two are perf's names for it.
        if (type == &kDefaultEvent || name == "cpu-clock" || name == "task-clock") {
            sampling.has_timer = true;
        } else if (type != kEventTypes.end()) {
            sampling.other_events.insert(&source_of(*type));
        } else {
            add_counter(name, sampling);
        }
    }
    for (const EventType& type : kEventTypes) {
        if (words.flags[series_of(type)]) {
            sampling.other_events.insert(&type);
            sampling.has_timer = true;
        }
    }
}

void set_alloc_interval(const std::string& text, SamplingSettings& sampling) {
    sampling.alloc_interval_bytes = ecap::parse_size(text, "--alloc-interval");
    if (sampling.alloc_interval_bytes == 0 || sampling.alloc_interval_bytes > kLongestInterval) {
        throw ecap::Error(fmt::format("--alloc-interval cannot be {}", text),
                          "choose from 1, which takes every call, to 1G");
    }
    if (!sampling.records(event_type("alloc"))) {
        throw ecap::Error("--alloc-interval needs allocations to be recorded",
                          "add -e alloc, or -e cpu,alloc");
    }
}

void set_period(std::string_view typed, bool has_frequency, SamplingSettings& sampling) {
    const std::string_view text = ecap::trimmed(typed);
    uint64_t& period = sampling.counter_period;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), period);
    if (error != std::errc() || end != text.end() || period == 0 || period > kLongestPeriod) {
        throw ecap::Error(fmt::format("-c: '{}' is not a whole number from 1 to 2^40", typed),
                          "write -c 10000");
    }
    if (sampling.counters.empty()) {
        throw ecap::Error("-c needs a counter or a tracepoint to be recorded",
                          "add one, as in -e page-faults; CPU time goes by -F");
    }
    if (has_frequency && !sampling.has_timer) {
        throw ecap::Error("-c and -F exclude each other",
                          "give one of them; with -e cpu too, -F is the timer's");
    }
}

void set_wakers(const EventWords& words, SamplingSettings& sampling) {
    if (words.waker_threshold && words.wants_no_wakers) {
        throw ecap::Error("--waker-threshold and --no-wakers exclude each other",
                          "give one of them");
    }
    if (!sampling.records(kWaits)) {
        throw ecap::Error(fmt::format("{} needs waits to be recorded",
                                      words.waker_threshold ? "--waker-threshold" : "--no-wakers"),
                          fmt::format("add {}", kWaits.report.flag));
    }
    sampling.waker_threshold_ns =
        words.waker_threshold
            ? std::max<uint64_t>(
                  ecap::parse_duration(*words.waker_threshold, "--waker-threshold").count(), 1)
            : 0;
}

void add_label_key(const std::string& key, std::vector<std::string>& keys) {
    if (key.empty() || key.size() > LABEL_KEY_BYTES) {
        throw ecap::Error(
            fmt::format("--request-labels: a key has from 1 to {} bytes", LABEL_KEY_BYTES),
            "write --request-labels route,tenant");
    }
    if (key.find('=') != key.npos) {
        throw ecap::Error(fmt::format("--request-labels: '{}' is no key", key),
                          "the program gives the values; for a label of your own, use --label");
    }
    if (std::ranges::count(keys, key) == 0) {
        keys.push_back(key);
    }
    if (keys.size() > LABEL_KEYS) {
        throw ecap::Error(
            fmt::format("--request-labels: there are more keys than the limit of {}", LABEL_KEYS),
            "name those that you will group by");
    }
}

std::string describe_counters() {
    std::string text;
    bool has_hardware = false;
    for (const NamedCounter& named : named_counters()) {
        if (const Counter counter{"", named.kind, named.config}; has_counter(counter)) {
            has_hardware |= counter.is_of_cpu();
            text += fmt::format("{:<48} {} counter\n", named.name,
                                counter.is_of_cpu() ? "Hardware" : "Software");
        }
    }
    if (has_hardware) {
        text += fmt::format("{:<48} Hardware counter, by its code in hexadecimal\n", "rNNN");
    } else {
        ecap::print_message("erecord", "this machine has no hardware counters, such as cycles");
    }
    try {
        for (const std::string& name : list_tracepoints()) {
            text += fmt::format("{:<48} Tracepoint\n", name);
        }
    } catch (const ecap::Error& error) {
        ecap::print_message("erecord", error.what(), error.hint());
    }
    return text;
}

}  // namespace

void interpret_events(const EventWords& words, SamplingSettings& sampling) {
    add_events(words, sampling);
    if (words.alloc_interval) {
        set_alloc_interval(*words.alloc_interval, sampling);
    }
    if (words.period) {
        set_period(*words.period, words.has_frequency, sampling);
    }
    if (words.waker_threshold || words.wants_no_wakers) {
        set_wakers(words, sampling);
    }
    for (const std::string& key : pieces_of(words.label_keys)) {
        add_label_key(key, sampling.label_keys);
    }
}

bool asks_for_list(const std::vector<std::string>& lists) {
    return std::ranges::count(pieces_of(lists), "list", ecap::lower_case) != 0;
}

std::string describe_events() {
    std::string text;
    for (const EventType& type : kEventTypes) {
        if (type.comes_with.empty()) {
            text += fmt::format("{:<8}{}{}\n", type.name, type.help,
                                is_default(type) ? " (the default)" : " (needs BPF)");
        }
    }
    return text + describe_counters();
}

}  // namespace erecord
