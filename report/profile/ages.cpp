#include "report/profile/ages.h"

#include <algorithm>
#include <cmath>

#include "format/base/limits.h"
#include "format/base/time_units.h"
#include "report/profile/totals.h"

namespace ereport {
namespace {

using ecap::kSecond;

struct AgeClass {
    uint64_t from_ns;
    std::string_view name;
};

constexpr AgeClass kAgeClasses[] = {
    {0, "under 1 s"},
    {kSecond, "1 to 10 s"},
    {10 * kSecond, "10 s to 1 min"},
    {60 * kSecond, "1 to 10 min"},
    {600 * kSecond, "10 min to 1 h"},
    {3600 * kSecond, "1 h to 1 day"},
    {86'400 * kSecond, "over 1 day"},
};

}  // namespace

uint64_t rounded_age(uint64_t age_ns) {
    uint64_t step = 1;
    while (age_ns / step >= 1000) {
        step *= 10;
    }
    return age_ns / step * step;
}

uint32_t age_class_of(const Thread& thread) {
    return std::ranges::count_if(
        kAgeClasses, [&](const AgeClass& ages) { return ages.from_ns < thread.age_ns_plus_one; });
}

std::string_view name_of_age_class(uint32_t age_class) {
    return age_class == 0 ? "[none]" : kAgeClasses[age_class - 1].name;
}

std::vector<MeanAges> mean_ages(const Profile& profile, const Groups& groups) {
    const auto age_times_amount = [&](const Sample& sample) {
        return static_cast<double>(profile.threads[sample.thread].age_ns_plus_one - 1) *
               static_cast<double>(sample.weight.amount);
    };
    double sum = 1;
    for (const Sample& sample : profile.samples()) {
        sum += age_times_amount(sample);
    }
    // The products ride in the counts, scaled to fit.
    const double scale = static_cast<double>(ecap::limits::kQuantity) / sum;
    std::vector<Sample> samples = profile.samples();
    for (Sample& sample : samples) {
        sample.weight.count = std::llround(age_times_amount(sample) * scale);
    }
    const auto mean = [&](const Weight& weight) -> std::optional<uint64_t> {
        if (weight.amount == 0) {
            return std::nullopt;
        }
        return std::llround(static_cast<double>(weight.count) / scale /
                            static_cast<double>(weight.amount));
    };
    std::vector<MeanAges> ages;
    for (const auto& [self, total] : sum_part(profile, samples, groups.grouping().is_of_frames(),
                                              groups.members(), groups.size())) {
        ages.push_back({mean(self), mean(total)});
    }
    return ages;
}

}  // namespace ereport
