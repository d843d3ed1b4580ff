#pragma once

#include <cstddef>

namespace ereport {

// Tells a change in an amount from chance. A count of samples varies like a Poisson count at most.
struct NoiseModel {
    // The amount that one sample adds to each side.
    double before_step = 0;
    double after_step = 0;
    // How many standard deviations a change must be.
    double sigmas = 0;
    // Two runs differ by this share of their time however many samples they have.
    double drift = 0.03;

    // The largest change between these two times that it would explain.
    double limit_for(double before, double after) const;
    bool exceeded_by(double before, double after) const;
};

// So that chance marks one of so many rows in one comparison of a hundred at most.
double sigmas_for(double rows);

// A row's times over the runs of one side, in which it may be absent.
struct RunTimes {
    double sum = 0;
    double sum_of_squares = 0;

    void add(double time) {
        sum += time;
        sum_of_squares += time * time;
    }
};

// The largest difference of two means that the spread of their runs explains, by Student's test at
// the rarity of `sigmas`. 0 where neither side has two runs.
double spread_limit(const RunTimes& before, size_t runs_before, const RunTimes& after,
                    size_t runs_after, double sigmas);

}  // namespace ereport
