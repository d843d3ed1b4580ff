#pragma once

#include <string_view>

#include "format/capture/segment.h"

namespace ecap {

inline constexpr std::string_view kImportedBackend = "perf.data";

// Whether ereport made it of another tool's file.
inline bool is_imported(const Origin& origin) {
    return origin.backend == kImportedBackend;
}

}  // namespace ecap
