#pragma once

#include <set>
#include <string>
#include <vector>

#include "record/model/event_types.h"

namespace erecord {

// From each use of -e. Throws Error.
std::set<const EventType*> parse_events(const std::vector<std::string>& lists);

// Whether one of them is `-e list`, and what that prints.
bool asks_for_list(const std::vector<std::string>& lists);
std::string describe_events();

}  // namespace erecord
