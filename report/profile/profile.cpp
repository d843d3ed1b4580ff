#include "report/profile/profile.h"

#include <algorithm>
#include <array>
#include <iterator>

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
    {kIncomplete, "no_call_graph", "perf recorded no callers; give it --call-graph dwarf"},
    {kIncomplete, "no_frame_pointer",
     "perf followed frame pointers into code without; give it --call-graph dwarf"},
    {kIncomplete, "branches_ended", "the CPU's record of calls held no more"},
    {kIncomplete, "other", "a reason that only a later ereport knows"},
});

}  // namespace

bool Profile::has(const EventType& type) const {
    return !rows_of(type).empty() || std::ranges::any_of(coverage.captures, [&](size_t id) {
        return erecord::was_recorded(captures[id].origin, type);
    });
}

std::vector<const EventType*> Profile::recorded_events() const {
    std::vector<const EventType*> types;
    std::ranges::copy_if(events->all(), std::back_inserter(types),
                         [this](const EventType* type) { return has(*type); });
    return types;
}

const std::vector<Sample>& Profile::rows_of(size_t number) const {
    static const std::vector<Sample> none;
    const auto found = series.find(number);
    return found != series.end() ? found->second : none;
}

TextId Profile::label_of(const Thread& thread, std::string_view key) const {
    for (const auto* labels :
         {&request_labels[thread.labels], &sources[processes[thread.process].source].labels}) {
        for (const Source::Label& label : *labels) {
            if (texts[label.key] == key) {
                return label.value;
            }
        }
    }
    return 0;
}

const ecap::EventBooks& Profile::own_books_of(const EventType& type) const {
    static const ecap::EventBooks none;
    const auto found = event_books.find(type.name);
    return found != event_books.end() ? found->second : none;
}

ecap::EventBooks Profile::books_of(const EventType& type) const {
    ecap::EventBooks books = own_books_of(type);
    if (const EventType& source = source_of(type); &source != &type) {
        books.add(own_books_of(source));
        books.samples = own_books_of(type).samples;
    }
    return books;
}

std::string_view first_event_of(const ecap::Origin& origin) {
    const auto* first = std::ranges::find(origin.has_series, true);
    return first != origin.has_series.end() ? kEventTypes[first - origin.has_series.begin()].name
           : origin.counters.empty()        ? kDefaultEvent.name
                                            : std::string_view(origin.counters.front().name);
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
