#include "report/profile/profile.h"

#include <algorithm>
#include <array>

namespace ereport {
namespace {

using enum Completeness;

// In the order of Ending in capture.proto. The last stands for those of later releases.
constexpr auto kEndings = std::to_array<EndingFacts>({
    {kComplete, "complete", "the walk reached the entry point"},
    {kComplete, "no_user_stack", "a kernel thread, or a process inside exec or exit"},
    {kTruncated, "truncated", "deeper than the limit; raise erecord's --max-depth"},
    {kIncomplete, "no_unwind_data",
     "code with no unwind data, whose instructions do not tell its frame"},
    {kIncomplete, "file_unreadable", "the recorder could not read a mapped file"},
    {kIncomplete, "unknown_mapping", "an address in no mapping that the recorder knew of"},
    {kIncomplete, "stack_not_copied",
     "part of the stack could not be copied at the time of the sample"},
    {kIncomplete, "bad_frame", "the unwind data led to an impossible frame"},
    {kIncomplete, "mapping_changed", "code was replaced at about the time of the sample"},
    {kIncomplete, "stack_switch", "the thread had switched stacks, and left no way back"},
    {kIncomplete, "process_ended", "it exited or ran another program before its code was read"},
    {kIncomplete, "other", "a reason that only a later ereport knows"},
});

}  // namespace

bool Profile::has(const EventType& type) const {
    return !rows_of(type).empty() || std::ranges::any_of(coverage.captures, [&](size_t id) {
        return captures[id].origin.has_series[series_of(type)];
    });
}

std::vector<const EventType*> Profile::recorded_events() const {
    std::vector<const EventType*> types;
    for (const EventType& type : kEventTypes) {
        if (has(type)) {
            types.push_back(&type);
        }
    }
    return types;
}

ecap::EventBooks Profile::books_of(const EventType& type) const {
    ecap::EventBooks books = event_books[series_of(type)];
    if (const EventType& source = source_of(type); &source != &type) {
        books.add(event_books[series_of(source)]);
        books.samples = event_books[series_of(type)].samples;
    }
    return books;
}

const EventType& first_event_of(const ecap::Origin& origin) {
    const auto* first = std::ranges::find(origin.has_series, true);
    return first == origin.has_series.end() ? kDefaultEvent
                                            : kEventTypes[first - origin.has_series.begin()];
}

std::string_view to_string(FrameKind kind) {
    constexpr std::string_view kNames[] = {"native",      "kernel", "inlined",
                                           "interpreted", "marker", "process"};
    return kNames[static_cast<size_t>(kind)];
}

const EndingFacts& describe_ending(uint32_t ending) {
    return kEndings[std::min<size_t>(ending, kEndings.size() - 1)];
}

}  // namespace ereport
