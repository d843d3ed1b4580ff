#pragma once

#include <vector>

#include "report/pgo/address_samples.h"
#include "report/pgo/profiled_binary.h"
#include "report/pgo/sample_profile.h"

namespace ereport {

struct Estimate {
    SampleProfile profile;
    // The samples that it rests on. The others are in code without debug information.
    double samples = 0;
    bool has_discriminators = false;
};

// How often each line ran, from where the time went. A block's count is its samples per 100
// instructions: a sample falls on a long block more often than on a short one that runs as often,
// and which instruction of the block it falls on says little.
Estimate estimate_counts(const AddressSamples& samples, ProfiledBinary& binary);

}  // namespace ereport
