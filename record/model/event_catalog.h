#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "format/capture/segment.h"
#include "record/model/event_types.h"

namespace erecord {

// The rows of kEventTypes, and a row for each counter that has been met. All last as long as it
// does.
class EventCatalog {
public:
    EventCatalog();
    EventCatalog(const EventCatalog&) = delete;
    EventCatalog& operator=(const EventCatalog&) = delete;

    // By series.
    const std::vector<const EventType*>& all() const { return all_; }
    // Null for one that it has not.
    const EventType* find(std::string_view name) const;
    // It is added where it is new. Throws Error past ecap::limits::kCountersOfReport.
    const EventType& counter(std::string_view name);

private:
    struct Row {
        std::string name, count_key, summary, rate_phrase;
        EventType type;
    };

    std::deque<Row> counters_;
    std::vector<const EventType*> all_;
};

// Whether the recording looked for such events, whether or not it saw any.
inline bool was_recorded(const ecap::Origin& origin, const EventType& type) {
    return is_counter(type) ? origin.find_counter(type.name) != nullptr
                            : origin.has_series[series_of(type)];
}

}  // namespace erecord
