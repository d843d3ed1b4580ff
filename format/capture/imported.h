#pragma once

#include <string_view>

#include "format/capture/segment.h"

namespace ecap {

inline constexpr std::string_view kImportedBackend = "perf.data";
// A warning that is true of nearly every import, so only `info` shows it.
inline constexpr std::string_view kGuessedStart =
    "its start is a guess from the file's date; `perf record -k monotonic` stores it";

// Whether ereport made it of another tool's file.
inline bool is_imported(const Origin& origin) {
    return origin.backend == kImportedBackend;
}

}  // namespace ecap
