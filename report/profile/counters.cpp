#include "report/profile/counters.h"

#include "format/base/limits.h"
#include "format/base/text.h"
#include "record/model/counter.h"

namespace ereport {
namespace {

using erecord::kCounterRatio;

// Without its ":u" or ":k".
std::string_view stem_of(const EventType& type) {
    return type.name.substr(0, type.name.find(':'));
}

}  // namespace

const EventType& counter_named(std::string_view name, EventCatalog& events) {
    constexpr size_t kLongestName = 256;
    const std::string shown = ecap::printable(ecap::limits::cut(name, kLongestName));
    const EventType* known = events.find(shown);
    return events.counter(shown.empty() || (known && !is_counter(*known)) ? "[" + shown + "]"
                                                                          : shown);
}

void add_counters(const ecap::Origin& origin, EventCatalog& events) {
    for (const ecap::Origin::Counter& counter : origin.counters) {
        counter_named(counter.name, events);
    }
}

bool is_part_of_ratio(const EventType& type) {
    return stem_of(type) == kCounterRatio.numerator || stem_of(type) == kCounterRatio.denominator;
}

std::optional<RatioEvents> ratio_of(const Profile& profile) {
    for (const EventType* below : profile.recorded_events()) {
        if (stem_of(*below) != kCounterRatio.denominator) {
            continue;
        }
        const EventType* above =
            profile.events->find(std::string(kCounterRatio.numerator)
                                     .append(below->name.substr(stem_of(*below).size())));
        if (above && profile.has(*above) &&
            (is_default(*profile.event) || profile.event == above || profile.event == below)) {
            return RatioEvents{above, below};
        }
    }
    return std::nullopt;
}

}  // namespace ereport
