#include "format/capture/reading_cost.h"

#include <algorithm>

#include "format/capture.pb.h"
#include "format/capture/segment.h"

namespace ecap {
namespace {

template <typename... Columns>
uint64_t longest(const Columns&... columns) {
    return std::max({columns.size()...});
}

uint64_t rows_in(const pb::Samples& rows) {
    return longest(rows.count(), rows.thread());
}

}  // namespace

uint64_t cost_of_row(size_t series) {
    return sizeof(Segment::Sample) + (layout_of(series).value_count > 0 ? sizeof(Values) : 0) +
           (layout_of(series).is_held ? sizeof(Segment::Hold) + sizeof(uint32_t) : 0);
}

uint64_t reading_cost(const pb::Chunk& chunk) {
    uint64_t cost =
        chunk.modules_size() * sizeof(Module) + chunk.processes_size() * sizeof(Segment::Process) +
        chunk.runtimes_size() * kCostOfRuntimeUse + chunk.threads_size() * sizeof(Segment::Thread) +
        chunk.functions_size() * sizeof(Segment::Function) +
        longest(chunk.frames().module(), chunk.frames().address_delta()) * sizeof(Segment::Frame) +
        chunk.names().frame_delta_size() * sizeof(Segment::Name) +
        chunk.nodes().frame_delta_size() * sizeof(Segment::Node) +
        longest(chunk.origin().labels(), chunk.books().lost(), chunk.books_before().lost(),
                chunk.warnings(), chunk.health().maps()) *
            kCostOfListEntry;
    for (size_t series = 0; series < kStoredSeries; ++series) {
        cost += rows_in(rows_of(chunk, series)) * cost_of_row(series);
    }
    for (const pb::Counted& counted : chunk.counted()) {
        cost += rows_in(counted.rows()) * cost_of_row(kCounterSeries);
    }
    cost += rows_in(chunk.ended_waits().waiters()) *
            (2 * cost_of_row(kWaitSeries) + sizeof(Segment::EndedWait));
    for (const pb::Thread& thread : chunk.threads()) {
        cost += thread.labels_size() * sizeof(Labels::value_type);
    }
    const auto shrinks = std::ranges::count_if(chunk.releases().bytes_left(),
                                               [](uint64_t bytes) { return bytes != 0; });
    cost +=
        shrinks * cost_of_row(kHeldSeries) + chunk.event_notes_size() * kCostOfListEntry +
        longest(chunk.residents().process(), chunk.residents().kib()) * sizeof(Segment::Resident);
    for (const pb::Module& module : chunk.modules()) {
        cost += module.segments_size() * sizeof(LoadSegment);
    }
    for (const pb::Process& process : chunk.processes()) {
        cost += process.arguments_size() * sizeof(std::string);
    }
    if (chunk.has_origin()) {
        cost += kCostOfCapture + chunk.origin().ByteSizeLong() +
                chunk.origin().labels_size() * sizeof(Labels::value_type);
    }
    return cost;
}

}  // namespace ecap
