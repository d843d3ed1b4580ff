#pragma once

#include <string>
#include <vector>

#include "format/capture/segment.h"
#include "format/perf_data/description.h"
#include "format/perf_data/survey.h"
#include "record/model/event_catalog.h"

namespace erecord {

// What a capture calls each of perf's events.
class RecordedEvents {
public:
    RecordedEvents(const ecap::perf::Description& file, const ecap::perf::Survey& survey);

    // By the file's index. Null for one that is left out.
    const EventType* type_of(size_t index) const { return types_[index]; }
    // The one that reports weigh by. Null where the file has none that takes samples.
    const EventType* first() const;
    const EventCatalog& catalog() const { return catalog_; }

    void describe(ecap::Origin& origin) const;
    const std::vector<std::string>& warnings() const { return warnings_; }

private:
    void add_timer(const perf_event_attr& attributes);
    const EventType* add_counter(const ecap::perf::Event& event);

    EventCatalog catalog_;
    std::vector<const EventType*> types_;
    uint64_t timer_period_ns_ = 0;
    uint64_t frequency_hz_ = 0;
    std::vector<ecap::Origin::Counter> counters_;
    // For each of those, the units of the CPU that count it.
    std::vector<std::vector<uint64_t>> units_;
    std::vector<std::string> warnings_;
};

}  // namespace erecord
