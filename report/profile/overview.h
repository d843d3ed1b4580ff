#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "report/profile/profile.h"
#include "report/profile/totals.h"

// What reports say of a profile as a whole.
namespace ereport {

struct StackCounts {
    uint64_t complete = 0;
    uint64_t truncated = 0;
    uint64_t incomplete = 0;
    // Of any of those: the ones that rest on a rule inferred from machine code.
    uint64_t inferred = 0;
    // The incomplete ones.
    std::map<const EndingFacts*, uint64_t> reasons;
};

StackCounts count_stacks(const Profile& profile);
// "99.8% of stacks complete". By amount, but for a periodic event: a piece of a row has no count.
std::string describe_stacks(const Profile& profile);

SplitWeight sum_of(const Profile& profile, const EventType& type);

// The profile's rows, which count real samples even where the event's counts are estimates.
std::vector<Sample> rows_by_samples(const Profile& profile);

struct SampledModule {
    const MergedModule* module = nullptr;
    SelfAndTotal totals;
    // Of its code that has no name.
    SelfAndTotal unnamed;

    // As for a stripped library, of which only the exports are known.
    bool lacks_many_names(const Profile& profile) const {
        return module->recorded.kind == ecap::ModuleKind::kElf && !module->fix.empty() &&
               unnamed.total.amount > profile.total.amount / 100;
    }
    // Whether it is in so few stacks that its symbols would hardly change a report.
    bool is_minor(const Profile& profile) const {
        return totals.total.amount < profile.total.amount / 100;
    }
};

// Those in any stack, the heaviest first.
std::vector<SampledModule> sampled_modules(const Profile& profile);

// Added up over recordings; each map at its largest.
ecap::RecorderCost recorder_cost(const Profile& profile);

// The kinds of data in the captures that could identify a machine, a person or a layout in memory.
std::vector<std::string_view> identifying_data(const Profile& profile);

// "command redis-server on db1, 10.0 s at 99 Hz".
std::string describe_origin(const Profile& profile);
// "2026-12-25 14:03:00 to 14:04:00 +01:00". Empty unless Coverage.shows_clock.
std::string describe_span(const Profile& profile);
// "990 samples, 10.0 s of CPU".
std::string describe_total(const Profile& profile);
// The count and each value of its rows.
std::string describe_event(const Profile& profile, const EventType& type);
// "993 taken = 990 reported + 3 lost (ring_full 3)".
std::string describe_books(const Profile& profile, const EventType& type);

// Of an event's real samples: taken = reported + filtered_out + lost.
struct EventTotals {
    uint64_t reported = 0;
    uint64_t filtered_out = 0;
    uint64_t taken = 0;
    uint64_t total_lost = 0;
    std::map<std::string, ecap::LostSamples> lost;
};

// The profile must have its rows.
EventTotals totals_of(const Profile& profile, const EventType& type);

// "60.1%"; "0.0%" of nothing.
std::string format_share(uint64_t part, uint64_t whole);
// "1 sample", "1,200 samples".
std::string count_of(uint64_t count, std::string_view noun);
// "2026-03-01T12:00:00Z".
std::string format_utc(uint64_t unix_ns);

}  // namespace ereport
