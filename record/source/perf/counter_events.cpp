#include "record/source/perf/counter_events.h"

#include <fmt/format.h>
#include <linux/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "format/base/error.h"
#include "format/base/text.h"
#include "record/source/perf/perf_events.h"
#include "record/system/files.h"

namespace erecord {
namespace {

constexpr const char* kSeeList = "`erecord -e list` shows the events that this machine has";

// The root of tracefs. Where that is not mounted, this is a mount that no other process sees, and
// that goes with it.
class Tracing {
public:
    Tracing() {
        for (const char* place : {"/sys/kernel/tracing", "/sys/kernel/debug/tracing"}) {
            if (::access(fmt::format("{}/available_events", place).c_str(), R_OK) == 0) {
                root_ = place;
                return;
            }
        }
        const ecap::UniqueFd context(
            static_cast<int>(::syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC)));
        if (context &&
            ::syscall(SYS_fsconfig, context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) == 0) {
            mount_ = ecap::UniqueFd(static_cast<int>(
                ::syscall(SYS_fsmount, context.get(), FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY)));
        }
        if (!mount_) {
            throw ecap::system_error(
                "cannot read this machine's tracepoints", errno,
                "run as root, or have tracefs mounted and readable at /sys/kernel/tracing");
        }
        root_ = fmt::format("/proc/self/fd/{}", mount_.get());
    }

    std::vector<std::string> list() const {
        const std::string text = read_file(root_ + "/available_events").value_or("");
        std::vector<std::string> names;
        for (std::string_view rest = text; !rest.empty();) {
            names.emplace_back(take_until(rest, '\n'));
        }
        std::ranges::sort(names);
        return names;
    }

    // 0 where there is none. A few have capitals, which `wanted` has lost.
    uint64_t find(const std::string& wanted) const {
        for (std::string& name : list()) {
            if (ecap::lower_case(name) == wanted) {
                std::ranges::replace(name, ':', '/');
                return to_number(
                    read_file(fmt::format("{}/events/{}/id", root_, name)).value_or(""));
            }
        }
        return 0;
    }

private:
    ecap::UniqueFd mount_;
    std::string root_;
};

}  // namespace

perf_event_attr counter_event(const Counter& counter, uint64_t period, uint32_t frequency_hz) {
    perf_event_attr attributes = software_event(PERF_COUNT_SW_DUMMY);
    attributes.type = static_cast<uint32_t>(counter.kind);
    attributes.config = counter.config;
    attributes.freq = period == 0;
    attributes.sample_period = period != 0 ? period : frequency_hz;
    attributes.exclude_user = !counter.counts_user;
    attributes.exclude_kernel = !counter.counts_kernel;
    attributes.exclude_hv = !counter.counts_user || !counter.counts_kernel;
    attributes.disabled = 1;
    return attributes;
}

bool has_counter(const Counter& counter) {
    perf_event_attr attributes = counter_event(counter, 0, 1);
    attributes.exclude_user = 0;
    attributes.exclude_kernel = attributes.exclude_hv = 1;
    const ecap::UniqueFd event(static_cast<int>(
        ::syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC)));
    return event || !is_lack_of_event(errno);
}

bool happens_in_kernel(const Counter& counter) {
    return counter.kind == Counter::Kind::kTracepoint ||
           (counter.kind == Counter::Kind::kSoftware &&
            (counter.config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
             counter.config == PERF_COUNT_SW_CPU_MIGRATIONS));
}

void settle_counter(Counter& counter) {
    if (counter.kind == Counter::Kind::kTracepoint) {
        counter.config = Tracing().find(counter.name);
        if (counter.config == 0) {
            throw ecap::Error(fmt::format("-e: this kernel has no tracepoint '{}'", counter.name),
                              kSeeList);
        }
    } else if (!has_counter(counter)) {
        const bool has_any = has_counter({.kind = Counter::Kind::kHardware});
        throw ecap::Error(
            fmt::format("-e: this machine cannot sample '{}'{}", counter.name,
                        has_any || !counter.is_of_cpu()
                            ? ""
                            : ", as it has no hardware counters, like most virtual machines"),
            kSeeList);
    }
}

std::vector<std::string> list_tracepoints() {
    return Tracing().list();
}

ecap::RunningNote remark_on_multiplexing(const Counter& counter) {
    return {counter.name, "multiplexed", 0,
            fmt::format(
                "{} took turns with other counters on the hardware, so its counts are scaled up",
                counter.name)};
}

ecap::RunningNote remark_on_missed_cpus(const Counter& counter, size_t cpus) {
    return {counter.name, "missed_cpus", 0,
            fmt::format("{} of the CPUs cannot count {}, so what ran there is missing", cpus,
                        counter.name)};
}

}  // namespace erecord
