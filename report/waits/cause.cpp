#include "report/waits/cause.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "format/base/error.h"
#include "format/base/text.h"
#include "report/base/exit_status.h"

namespace ereport {
namespace {

// In the order of Cause.
constexpr std::string_view kNames[] = {
    "",      "lock",  "condition",        "disk",      "page fault",        "network", "pipe",
    "sleep", "child", "polling for work", "run queue", "cgroup throttling", "other"};

}  // namespace

std::string_view to_string(Cause cause) {
    return kNames[static_cast<size_t>(cause)];
}

Cause parse_cause(std::string_view text) {
    std::string wanted = ecap::lower_case(text);
    std::ranges::replace_if(
        wanted, [](char letter) { return letter == '-' || letter == '_'; }, ' ');
    for (size_t index = 1; index < std::size(kNames); ++index) {
        const std::string_view name = kNames[index];
        if (name == wanted || name.starts_with(wanted + ' ') || name.ends_with(' ' + wanted)) {
            return static_cast<Cause>(index);
        }
    }
    throw ecap::Error(fmt::format("--cause: there is no cause '{}'", text),
                      fmt::format("choose from {}", fmt::join(std::span(kNames).subspan(1), ", ")),
                      kExitUsage);
}

std::string describe_cause(Cause cause, bool is_idle) {
    return std::string(to_string(cause)) + (is_idle ? " (idle)" : "");
}

}  // namespace ereport
