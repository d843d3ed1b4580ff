#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "report/input/time_range.h"
#include "report/profile/filter.h"
#include "report/profile/profile.h"

namespace ereport {

struct LoadOptions {
    SymbolOptions symbols;
    Filter filter;
    TimeRange times;
    Detail detail;
    // Loading adds the counters that it meets.
    std::shared_ptr<EventCatalog> events = std::make_shared<EventCatalog>();
    // What to weigh by, and whether to keep the rows of the others too. Null is the default event,
    // or else the first capture's first.
    const EventType* event = nullptr;
    bool with_all_events = false;
    // Or else only those of the counters that have a quotient.
    bool with_ratio = false;
    bool with_inlined = true;
    // Otherwise a sample that has interpreter frames has only those.
    bool with_native = true;
    bool with_signatures = false;
    // Told what is going on, often.
    std::function<void(std::string_view)> on_progress = [](std::string_view) {};

    // `detail`, with what that and the filters imply.
    Detail full_detail() const;
    // Whether waits count by their ends, and not as the time passes.
    bool takes_whole_waits() const { return detail.lock || filter.min_wait_ns; }
    // `first` is the first event of the first capture, or null.
    bool wants(const EventType& type, const EventType* first) const;
    bool wants_ended_waits(const EventType* first) const;
};

}  // namespace ereport
