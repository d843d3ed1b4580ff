#pragma once

#include <cstdint>

namespace erecord {

// How a walk ended. The values are those of Ending in capture.proto.
enum class Ending : uint8_t {
    kComplete,
    kNoUserStack,
    kTruncated,
    kNoUnwindData,
    kFileUnreadable,
    kUnknownMapping,
    kStackNotCopied,
    kBadFrame,
    kMappingChanged,
    kStackSwitch,
    kProcessEnded,
    kNoCallGraph,
    kNoFramePointer,
    kBranchesEnded,
};

}  // namespace erecord
