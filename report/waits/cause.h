#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace ereport {

// Why a thread was off its CPU.
enum class Cause : uint16_t {
    kNone,
    kLock,
    kCondition,
    kDisk,
    kPageFault,
    kNetwork,
    kPipe,
    kSleep,
    kChild,
    kPolling,
    kRunQueue,
    kThrottling,
    kOther,
};

// "page fault". Empty for kNone.
std::string_view to_string(Cause cause);
// Also "page-fault", or one word that only one has. Throws a usage Error.
Cause parse_cause(std::string_view text);
// "condition (idle)".
std::string describe_cause(Cause cause, bool is_idle);

}  // namespace ereport
