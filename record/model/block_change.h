#pragma once

#include <cstdint>

#include "format/capture/series.h"

namespace erecord {

// What has become of a block that a Measurement began.
struct BlockChange {
    enum class Kind : uint8_t {
        kReleased,
        // Part of it is freed.
        kShrunk,
        // A collection has found it in use.
        kConfirmed,
    };

    uint64_t block_id = 0;
    uint64_t time_ns = 0;
    Kind kind = Kind::kReleased;
    ecap::ReleaseCause cause = ecap::ReleaseCause::kFreed;
    // Of its size until now.
    double share_left = 0;
};

}  // namespace erecord
