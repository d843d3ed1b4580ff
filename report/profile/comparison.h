#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "report/profile/grouping.h"
#include "report/profile/noise.h"

namespace ereport {

// What identifies a group from one build or run to the next: no module, pid or checkout.
struct LastingName {
    std::string name;
    std::string file;
    uint32_t line = 0;
    // No part of the identity.
    std::string shown;
    std::string place;

    bool operator<(const LastingName& other) const {
        return std::tie(name, file, line) < std::tie(other.name, other.file, other.line);
    }
};

// Amounts are in the event's unit, and the means of a side's runs.
struct Change {
    LastingName of;
    double before = 0;
    double after = 0;
    // The largest change that the spread of the runs explains, and that any noise does.
    double spread = 0;
    double noise = 0;

    double growth() const { return after - before; }
    bool is_real() const { return std::abs(growth()) > noise; }
};

struct ComparisonOptions {
    Grouping grouping;
    // Otherwise self amounts.
    bool by_total = false;
    // BEFORE is first scaled to AFTER's total.
    bool normalize = false;
};

struct Comparison {
    struct Side {
        size_t runs = 1;
        // Of a mean run, and not scaled.
        double total = 0;
        std::map<uint64_t, uint64_t> run_of_recording;
        // Where the profile has lots, those take the place of runs in these two maps. This has how
        // many runs each holds.
        std::map<uint64_t, size_t> runs_in_lot;
        // What each run's amounts are multiplied by.
        std::map<uint64_t, double> scale_of_run;

        // How many amounts its spread is told from.
        size_t parts() const { return std::max<size_t>(scale_of_run.size(), 1); }
        uint64_t run_of(const Profile& profile, const Sample& sample) const;
        // What a sample of its profile adds to the mean, as it is compared.
        double part_of_mean(const Profile& profile, const Sample& sample) const;
    };
    ComparisonOptions options;
    Side before;
    Side after;
    const EventType* event = &kDefaultEvent;
    // What BEFORE's amounts were multiplied by.
    double scale = 1;
    NoiseModel noise;
    // Real ones first, then the largest first.
    std::vector<Change> changes;

    bool has_spread() const { return before.parts() + after.parts() > 2; }
    // Of BEFORE's total.
    double percent_of_growth(const Change& change) const {
        return 100 * change.growth() / (scale * before.total);
    }
    bool grew_above(const Change& change, double percent) const {
        return change.is_real() && percent_of_growth(change) > percent;
    }
};

// By group. An address means nothing in another build, so all the unnamed code of a build that
// `other` does not have shares one name.
std::vector<LastingName> lasting_names(const Profile& profile, const Groups& groups,
                                       const Profile& other);

Comparison compare(const Profile& before, const Profile& after, const ComparisonOptions& options);

}  // namespace ereport
