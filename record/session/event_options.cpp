#include "record/session/event_options.h"

#include <fmt/format.h>

#include <algorithm>

#include "format/base/error.h"
#include "format/base/text.h"
#include "record/system/files.h"

namespace erecord {
namespace {

std::vector<std::string> names_in(const std::vector<std::string>& lists) {
    std::vector<std::string> names;
    for (std::string_view rest : lists) {
        do {
            names.push_back(ecap::lower_case(ecap::trimmed(take_until(rest, ','))));
        } while (!rest.empty());
    }
    return names;
}

}  // namespace

std::set<const EventType*> parse_events(const std::vector<std::string>& lists) {
    std::set<const EventType*> events;
    for (const std::string& name : names_in(lists)) {
        const auto* type = std::ranges::find(kEventTypes, name, &EventType::name);
        if (type == kEventTypes.end()) {
            throw ecap::Error(fmt::format("-e: there is no event '{}'", name),
                              "`erecord -e list` shows the events; write -e cpu,alloc for two");
        }
        events.insert(&source_of(*type));
    }
    return events;
}

bool asks_for_list(const std::vector<std::string>& lists) {
    return std::ranges::count(names_in(lists), "list") != 0;
}

std::string describe_events() {
    std::string text;
    for (const EventType& type : kEventTypes) {
        if (type.comes_with.empty()) {
            text += fmt::format("{:<8}{}{}\n", type.name, type.help,
                                is_default(type) ? " (the default)" : " (needs BPF)");
        }
    }
    return text;
}

}  // namespace erecord
