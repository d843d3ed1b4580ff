#include "report/profile/noise.h"

#include <algorithm>
#include <cmath>

namespace ereport {
namespace {

double squares_about_mean(const RunTimes& times, double runs) {
    return std::max(times.sum_of_squares - times.sum * times.sum / runs, 0.0);
}

// Wallace's approximation. It is within 3% from 5 degrees of freedom on, and errs upwards below.
double students_t(double sigmas, double freedom) {
    const double corrected = sigmas * (8 * freedom + 3) / (8 * freedom + 1);
    return std::sqrt(freedom * std::expm1(corrected * corrected / freedom));
}

}  // namespace

double NoiseModel::limit_for(double before, double after) const {
    // Without a change, both sides sample the same time, of which this is the best estimate. Each
    // side's own would let a coarse side that happened to get no sample seem certain.
    const double common = (before * after_step + after * before_step) / (before_step + after_step);
    const double deviation = std::sqrt(common * (before_step + after_step));
    // Counts are whole numbers, which matters most where they are small.
    return std::max(sigmas * deviation, drift * common) + std::max(before_step, after_step);
}

bool NoiseModel::exceeded_by(double before, double after) const {
    return std::abs(after - before) > limit_for(before, after);
}

double sigmas_for(double rows) {
    constexpr double kFalseAlarms = 0.01;
    double sigmas = 2.5;
    while (std::erfc(sigmas / std::sqrt(2)) * rows > kFalseAlarms) {
        sigmas += 0.05;
    }
    return sigmas;
}

double spread_limit(const RunTimes& before, size_t runs_before, const RunTimes& after,
                    size_t runs_after, double sigmas) {
    const auto first = static_cast<double>(runs_before);
    const auto second = static_cast<double>(runs_after);
    const double freedom = first + second - 2;
    if (freedom < 1) {
        return 0;
    }
    // Pooled, since without a change the two sides vary alike.
    const double variance =
        (squares_about_mean(before, first) + squares_about_mean(after, second)) / freedom;
    return students_t(sigmas, freedom) * std::sqrt(variance * (1 / first + 1 / second));
}

}  // namespace ereport
