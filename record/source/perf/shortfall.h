#pragma once

#include <cstdint>

namespace erecord {

// Compares the samples that were taken with those that were due, a stretch of time after another.
class Shortfall {
public:
    // In samples.
    struct Stretch {
        double due = 0;
        double taken = 0;
        // Of the difference between the two, by chance alone.
        double variance = 0;
        // The difference that the kernel's way of booking time may cause.
        double tolerance = 0;
    };

    void add(const Stretch& stretch);
    // Puts up to so many missing samples down to a known cause, and returns how many.
    uint64_t explain(uint64_t most);
    // Once after each stretch. The samples that are missing, if chance cannot explain that. They
    // are returned only once.
    uint64_t take();
    // After `take`: more are missing than is tolerated, but perhaps by chance.
    bool is_in_doubt() const { return missing_ > 0; }

private:
    // Below 0 where samples came before their time was booked, as a child's is when it is reaped.
    double missing_ = 0;
    // Both since the last time that nothing was in doubt.
    double variance_ = 0;
    double tolerance_ = 0;
};

}  // namespace erecord
