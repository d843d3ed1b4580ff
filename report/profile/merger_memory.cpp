// The part of Merger for what processes hold over time: resident sizes and live blocks.
#include <algorithm>

#include "report/profile/merger.h"

namespace ereport {

// What is known of them besides their samples, which they need not have.
void Merger::add_processes(uint32_t source) {
    const ecap::Segment& segment = *segment_;
    const Filter& filter = options_.filter;
    std::vector<bool> is_kept(segment.processes.size());
    for (size_t row = 1; row < segment.processes.size(); ++row) {
        is_kept[row] = filter.keeps_thread(segment.origin, segment.processes[row], {});
    }
    for (size_t row = 1; row < segment.threads.size(); ++row) {
        const uint32_t process = segment.threads[row].process;
        is_kept[process] = is_kept[process] || ids_.keeps_thread[row];
    }
    for (const auto& [key, use] : segment.runtimes) {
        if (is_kept[key.first] && segment.origin.interval_bytes != 0) {
            profile_.allocating_runtimes.insert(use.name);
        }
    }
    std::vector<uint32_t> ids = ids_.processes;
    for (const ecap::Segment::Resident& size : segment.residents) {
        const ResidentSizes::Span span{
            std::max(since_start(size.from_ns), filter.from_ns.value_or(0)),
            std::min(since_start(size.until_ns), filter.to_ns.value_or(UINT64_MAX)), size.bytes};
        if (!detail_.residents || !is_kept[size.process] || span.from_ns >= span.until_ns) {
            continue;
        }
        uint32_t& id = ids[size.process];
        id = id != 0 ? id : add_process(segment.processes[size.process], source);
        ResidentSizes& sizes = profile_.residents[id];
        sizes.peak_bytes = std::max(sizes.peak_bytes, span.bytes);
        sizes.last = span.until_ns > sizes.last.until_ns ? span : sizes.last;
        if (detail_.time) {
            sizes.spans.push_back(span);
        }
    }
}

void Merger::add_holdings(uint32_t source) {
    const ecap::Segment::Series& series = segment_->series[ecap::kHeldSeries];
    moment_.add(*segment_, [&](size_t id, uint64_t age_ns) -> uint32_t {
        const ecap::Segment::Sample& row = series.rows[id];
        const uint64_t birth_ns = detail_.time_in_bins ? 0 : since_start(row.time_ns);
        return ids_.keeps_thread[row.thread]
                   ? sample_id(ecap::kHeldSeries, row, source, birth_ns, age_ns)
                   : 0;
    });
    for (size_t id = 0; detail_.time_in_bins && id < series.rows.size(); ++id) {
        const ecap::Segment::Sample& row = series.rows[id];
        const auto span = span_held(*segment_, id, options_.filter);
        if (!span || !ids_.keeps_thread[row.thread]) {
            continue;
        }
        const auto change = [&](uint64_t time_ns, uint64_t sign) {
            if (time_ns < profile_.coverage.to_ns) {
                const uint32_t sample = sample_id(kLevelChanges, row, source,
                                                  std::max(time_ns, profile_.coverage.from_ns));
                raw_.weight_of_sample[sample] +=
                    SplitWeight{{sign * row.count, sign * series.values[id].front()}};
            }
        };
        change(since_start(span->first), 1);
        change(since_start(span->second), -1);
    }
}

void Merger::finish() {
    for (const auto& [recording, unfinished] : unfinished_) {
        for (const Ended& row : unfinished.rows) {
            add_ended(row);
        }
    }
    for (const auto& [sample, weight] : std::move(moment_).finish()) {
        add_weight(kHeldEvent, sample, weight);
    }
}

}  // namespace ereport
