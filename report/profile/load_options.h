#pragma once

#include <functional>
#include <string_view>

#include "report/profile/filter.h"
#include "report/profile/profile.h"

namespace ereport {

// Which time a profile holds: on the CPU, off it, or both.
enum class Clock { kCpu, kOffCpu, kBoth };

struct LoadOptions {
    SymbolOptions symbols;
    Filter filter;
    Detail detail;
    Clock clock = Clock::kCpu;
    bool with_inlined = true;
    // Otherwise a sample that has interpreter frames has only those.
    bool with_native = true;
    // Told what is going on, often.
    std::function<void(std::string_view)> on_progress = [](std::string_view) {};
};

}  // namespace ereport
