#pragma once

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "report/profile/grouping.h"

namespace ereport {

// Tells a change in CPU time from chance. A count of samples varies like a Poisson count at most.
struct NoiseModel {
    // The CPU time of one sample on each side.
    double before_ns = 0;
    double after_ns = 0;
    // How many standard deviations a change must be.
    double sigmas = 0;
    // Two runs differ by this share of their time however many samples they have.
    double drift = 0.03;

    bool exceeded_by(double before, double after) const;
};

struct Change {
    std::string name;
    std::string place;
    double before_ns = 0;
    double after_ns = 0;
    bool is_real = false;  // beyond sampling noise
};

struct Comparison {
    // What BEFORE's times were multiplied by.
    double scale = 1;
    NoiseModel noise;
    // Real ones first, then the largest first.
    std::vector<Change> changes;
};

// What identifies a group from one build or run to the next: no module, pid or directory.
struct LastingName {
    std::string shown;
    std::string file;
    // To show beside it; no part of the identity.
    std::string place;

    bool operator<(const LastingName& other) const {
        return std::tie(shown, file) < std::tie(other.shown, other.file);
    }
};

// By group. An address means nothing in another build, so all the unnamed code of a build that
// `other` does not have shares one name.
std::vector<LastingName> lasting_names(const Profile& profile, const Groups& groups,
                                       const Profile& other);

// Compares self times, or else total times. `normalize` first scales BEFORE to AFTER's total.
Comparison compare(const Profile& before, const Profile& after, const Grouping& grouping,
                   bool by_total, bool normalize);

}  // namespace ereport
