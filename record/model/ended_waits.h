#pragma once

#include <optional>
#include <string>

#include "format/capture/wait_end.h"
#include "record/model/raw_event.h"
#include "record/model/resolved_event.h"

namespace erecord {

// How some alike waits of nearly one length have ended.
struct WaitOutcome {
    // Its start is on the clock of events.
    ecap::LongestWait longest;
    uint8_t length_class = 0;
    ecap::EndedBy by = ecap::EndedBy::kUnknown;
    uint32_t waker_tid = 0;
    std::string waker_name;
};

// Whole waits, whose time has come as RawCounts too.
struct RawEndedWaits {
    RawCount waiter;
    WaitOutcome outcome;
    // Of a futex, or of a lock that the process's runtime keeps; or 0.
    uint64_t lock_address = 0;
    bool is_runtime_lock = false;
    std::optional<uint64_t> waker_stack_id;
};

struct ResolvedEndedWaits {
    ResolvedCount waiter;
    const WaitOutcome& outcome;
    // It has no module where there is none.
    Frame lock;
    std::optional<ResolvedCount> waker;
};

}  // namespace erecord
