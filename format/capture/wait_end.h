#pragma once

#include <algorithm>
#include <cstdint>

#include "format/capture/series.h"

namespace ecap {

// The series whose time the ended waits tell again, and the one that follows from their wakers.
inline constexpr size_t kWaitSeries =
    std::ranges::find(kSeriesNames, "waits") - kSeriesNames.begin();
inline constexpr size_t kWakerSeries = kStoredSeries;

// The modules of the locks that are no variable of a file.
inline constexpr std::string_view kFutexModule = "[futexes]";
inline constexpr std::string_view kRuntimeLockModule = "[monitors]";

// As in Frames.Flag of capture.proto.
inline constexpr uint32_t kOnMutex = 8;
inline constexpr uint32_t kOnConnection = 16;

// The values are those of WaitEnds.By in capture.proto.
enum class EndedBy : uint8_t { kUnknown, kThread, kInterrupt, kNothingYet };

// The longest of some waits. All zero where it is not known.
struct LongestWait {
    uint64_t length_ns = 0;
    uint64_t start_ns = 0;

    void take_longer(const LongestWait& other) {
        *this = other.length_ns > length_ns ? other : *this;
    }
};

// What a row of ended waits has besides its waiter and its waker.
struct WaitEnd {
    LongestWait longest;
    // A node.
    uint32_t lock = 0;
    uint8_t length_class = 0;
    EndedBy by = EndedBy::kUnknown;
};

}  // namespace ecap
