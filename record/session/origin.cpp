#include "record/session/origin.h"

#include <sys/random.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>

#include "format/base/mix.h"
#include "record/model/event_types.h"
#include "record/system/clock.h"
#include "record/system/files.h"

namespace erecord {

namespace {

std::string cpu_model() {
    // The first CPU is enough, and each costs the kernel a moment.
    const std::string text = read_file("/proc/cpuinfo", 512).value_or("");
    const std::string_view model = field_of(text, "model name");
    return std::string(model.substr(std::min(model.find_first_not_of(": "), model.size())));
}

// Not ru_maxrss, which carries over from whatever program ran this process before its exec.
uint64_t peak_rss_bytes() {
    return to_number(field_of(read_file("/proc/self/status").value_or(""), "VmHWM:")) * 1024;
}

}  // namespace

ecap::Origin describe_origin(const Options& options, const Targets& targets,
                             const std::string& backend, size_t sampled_cpus) {
    utsname system{};
    ::uname(&system);
    ecap::Origin origin{.recorder_version = ERECORD_VERSION,
                        .start_unix_ns = now_ns(CLOCK_REALTIME),
                        .frequency_hz = options.sampling.frequency_hz,
                        .period_ns = options.sampling.period_ns(),
                        .host_name = system.nodename,
                        .kernel_release = system.release,
                        .architecture = system.machine,
                        .cpu_model = cpu_model(),
                        .sampled_cpus = static_cast<uint32_t>(sampled_cpus),
                        .target = targets.description,
                        .labels = options.labels,
                        .max_depth = options.sampling.max_depth,
                        .backend = backend,
                        .unwind = to_string(options.unwind),
                        .has_timeline = options.sampling.timeline};
    for (const EventType& type : kEventTypes) {
        origin.has_series[series_of(type)] = options.sampling.records(type);
    }
    origin.interval_bytes =
        options.sampling.records(event_type("alloc")) ? options.sampling.alloc_interval_bytes : 0;
    for (const RecordedCounter& counter : options.sampling.counters) {
        origin.counters.push_back({counter.name, options.sampling.counter_period});
    }
    origin.has_ended_waits = origin.has_series[ecap::kWaitSeries];
    origin.waker_threshold_ns = origin.has_ended_waits ? options.sampling.waker_threshold_ns : 0;
    origin.request_label_keys = options.sampling.label_keys;
    return origin;
}

uint64_t draw_recording_id() {
    uint64_t number = 0;
    return ::getrandom(&number, sizeof(number), GRND_NONBLOCK) == sizeof(number)
               ? number
               : mix(::getpid(), now_ns(CLOCK_REALTIME));
}

ecap::RecorderCost measure_cost(const SourceTotals& source) {
    return {now_ns(CLOCK_PROCESS_CPUTIME_ID), source.busy_ns, peak_rss_bytes(), source.maps};
}

}  // namespace erecord
