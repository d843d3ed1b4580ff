#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace ecap {

// What a capture calls JIT code that its perf map did not name.
inline constexpr std::string_view kUnknownJitCode = "[unknown JIT code]";

// A line of a perf map: start and size in hexadecimal, then the name.
struct PerfMapLine {
    // The rest of a longer one is left out.
    static constexpr size_t kMostBytes = 4096;

    uint64_t start = 0;
    uint64_t end = 0;
    std::string_view name;

    static std::optional<PerfMapLine> parse(std::string_view line);
};

}  // namespace ecap
