#include "report/profile/load_options.h"

#include "report/profile/counters.h"

namespace ereport {

Detail LoadOptions::full_detail() const {
    Detail full = detail;
    full.process |= full.thread;
    full.process_name |= full.process;
    full.cgroup |= full.process;
    full.recording |= full.process;
    full.command_line |= full.process;
    full.capture_labels |= full.source;
    full.cause |= full.lock || full.ended_waits || filter.needs_causes();
    return full;
}

bool LoadOptions::wants(const EventType& type, const EventType* first) const {
    return with_all_events || (with_ratio && is_part_of_ratio(type)) ||
           (event ? &type == event : is_default(type) || &type == first);
}

bool LoadOptions::wants_ended_waits(const EventType* first) const {
    return wants(kWakerEvent, first) ||
           (wants(kWaitEvent, first) && (full_detail().cause || takes_whole_waits()));
}

}  // namespace ereport
