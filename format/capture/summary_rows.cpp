#include "format/capture/summary_rows.h"

namespace ecap {

Origin origin_of(const pb::Origin& row) {
    Origin origin{
        .known = true,
        .recorder_version = row.recorder_version(),
        .start_unix_ns = row.start_unix_ns(),
        .frequency_hz = row.frequency_hz(),
        .period_ns = row.period_ns(),
        .host_name = row.host_name(),
        .kernel_release = row.kernel_release(),
        .architecture = row.architecture(),
        .cpu_model = row.cpu_model(),
        .sampled_cpus = row.sampled_cpus(),
        .target = row.target(),
        .max_depth = row.max_depth(),
        .backend = row.backend(),
        .unwind = row.unwind(),
        .has_timeline = row.has_timeline(),
        .interval_bytes = row.alloc_interval_bytes(),
        .redacted = row.redacted(),
        .has_ended_waits = row.has_ended_waits(),
        .waker_threshold_ns = row.waker_threshold_ns(),
        .request_label_keys = {row.request_label_keys().begin(), row.request_label_keys().end()},
    };
    for (const pb::Counter& counter : row.counters()) {
        origin.counters.push_back({counter.name(), counter.period()});
    }
    for (size_t series = 0; series < kSeriesCount; ++series) {
        origin.has_series[series] = is_recorded(row, series);
    }
    for (const pb::Label& label : row.labels()) {
        origin.labels.emplace_back(label.key(), label.value());
    }
    return origin;
}

RecorderCost cost_of(const pb::Health& health) {
    RecorderCost cost{health.recorder_cpu_ns(), health.bpf_cpu_ns(), health.peak_rss_bytes()};
    for (const pb::MapUse& map : health.maps()) {
        cost.maps.push_back({map.name(), map.capacity(), map.peak(), map.memory_bytes()});
    }
    return cost;
}

Origin origin_from(const std::string& origin_row) {
    pb::Origin row;
    return row.ParseFromString(origin_row) && row.period_ns() != 0 ? origin_of(row) : Origin();
}

RecorderCost cost_from(const std::string& health_row) {
    pb::Health row;
    return row.ParseFromString(health_row) ? cost_of(row) : RecorderCost();
}

}  // namespace ecap
