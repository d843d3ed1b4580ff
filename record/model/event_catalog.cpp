#include "record/model/event_catalog.h"

#include <fmt/format.h>

#include "format/base/error.h"
#include "format/base/limits.h"

namespace erecord {

EventCatalog::EventCatalog() {
    for (const EventType& type : kEventTypes) {
        all_.push_back(&type);
    }
}

const EventType* EventCatalog::find(std::string_view name) const {
    const auto found = std::ranges::find(all_, name, &EventType::name);
    return found != all_.end() ? *found : nullptr;
}

const EventType& EventCatalog::counter(std::string_view name) {
    if (const auto known = std::ranges::find(counters_, name, &Row::name);
        known != counters_.end()) {
        return known->type;
    }
    if (counters_.size() == ecap::limits::kCountersOfReport) {
        throw ecap::Error(
            fmt::format("refusing to go on: the captures have more counters than the limit of {}",
                        ecap::limits::kCountersOfReport),
            "report on fewer captures");
    }
    Row& row = counters_.emplace_back(Row{.name = std::string(name),
                                          .count_key = fmt::format("{}_samples", name),
                                          .summary = fmt::format("{{1}} (ereport -e {})", name),
                                          .rate_phrase = fmt::format("{} a second", name)});
    row.type = {.name = row.name,
                .summary = row.summary,
                .report = {.unit = kEvents,
                           .values = {{{"events", row.name}}},
                           .noun = "sample",
                           .count_key = row.count_key,
                           .amount_key = row.name,
                           .amount_phrase = row.name,
                           .info_title = "Counted",
                           .page_label = row.name,
                           .rate_phrase = row.rate_phrase,
                           .description = row.name,
                           .steps = row.name},
                .counter_series = all_.size()};
    all_.push_back(&row.type);
    return row.type;
}

}  // namespace erecord
