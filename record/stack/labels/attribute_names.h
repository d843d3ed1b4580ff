#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "record/process/host.h"

namespace erecord {

// The names of the attributes in a process's thread contexts, by their numbers. It publishes them
// as OpenTelemetry's proposal 4719 lays out. Empty where it has not, or is changing them.
std::vector<std::string> read_attribute_names(Host& host, uint32_t pid, uint32_t tid);

// From the message ProcessContext.
std::vector<std::string> parse_attribute_names(std::string_view context);

}  // namespace erecord
