#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <numeric>

#include "format/capture/series.h"
#include "record/model/event_types.h"

namespace ereport {

// How often an event happened, and how much that comes to in its unit.
struct Weight {
    uint64_t count = 0;
    uint64_t amount = 0;

    bool empty() const { return count == 0 && amount == 0; }

    Weight& operator+=(const Weight& other) {
        count += other.count;
        amount += other.amount;
        return *this;
    }
};

// With the values that add up to the amount. The first takes no room, as it follows from the rest.
struct SplitWeight : Weight {
    std::array<uint64_t, ecap::kMostValues - 1> later_values{};

    static SplitWeight of(uint64_t count, const ecap::Values& values) {
        SplitWeight weight{{count, std::reduce(values.begin(), values.end())}};
        std::copy(values.begin() + 1, values.end(), weight.later_values.begin());
        return weight;
    }

    // An estimate has one value. The room of the next holds the samples that it rests on.
    static SplitWeight of_estimate(uint64_t count, const ecap::Values& values) {
        return {{count, values.front()}, {values.back()}};
    }

    uint64_t value(const erecord::EventReport& report, size_t index) const {
        if (report.is_estimated()) {
            return amount;
        }
        return index > 0 ? later_values[index - 1]
                         : amount - std::reduce(later_values.begin(), later_values.end());
    }

    // What was really seen.
    uint64_t samples(const erecord::EventReport& report) const {
        return report.is_estimated() ? later_values.front() : count;
    }

    SplitWeight& operator+=(const SplitWeight& other) {
        Weight::operator+=(other);
        std::ranges::transform(later_values, other.later_values, later_values.begin(), std::plus());
        return *this;
    }
};

}  // namespace ereport
