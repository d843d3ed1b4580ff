#include "record/source/perf/target_time.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "record/system/files.h"

namespace erecord {

std::optional<TargetTime::Machine> TargetTime::read_machine(const std::vector<int>& cpus) {
    enum Column { kUser, kNice, kSystem, kIdle, kIoWait, kColumns };
    const std::optional<std::string> text = read_file("/proc/stat");
    if (!text) {
        return std::nullopt;
    }
    const uint64_t last_ns = std::exchange(rows_read_ns_, now_ns());
    const std::map<int, CpuRow> before = std::exchange(cpu_rows_, {});
    Machine machine;
    std::string_view lines = *text;
    // The sum of all CPUs.
    take_until(lines, '\n');
    while (lines.starts_with("cpu")) {
        std::string_view line = take_until(lines, '\n').substr(3);
        const auto cpu = static_cast<int>(to_number(take_until(line, ' ')));
        std::array<uint64_t, kColumns> ticks{};
        std::ranges::generate(ticks, [&line] { return to_number(take_until(line, ' ')); });
        const CpuRow& row =
            cpu_rows_[cpu] = {CpuTime::of_clock_ticks(ticks[kUser] + ticks[kNice], ticks[kSystem]),
                              (ticks[kIdle] + ticks[kIoWait]) * CpuTime::clock_tick_ns()};
        const CpuRow& old = before.contains(cpu) ? before.at(cpu) : row;
        if (std::ranges::binary_search(cpus, cpu)) {
            const CpuTime used = row.busy.without(old.busy);
            machine.on_sampled.used += used;
            machine.on_sampled.rounded_counters += used.total_ns() != 0 ? 3 : 0;
        } else if (last_ns != 0) {
            // Idling is timed, where work is only sampled by the scheduler's tick.
            const uint64_t span_ns = rows_read_ns_ - last_ns + 2 * CpuTime::clock_tick_ns();
            const uint64_t idle_ns = row.idle_ns - std::min(row.idle_ns, old.idle_ns);
            machine.elsewhere_ns += span_ns - std::min(span_ns, idle_ns);
        }
    }
    return machine;
}

std::optional<CpuTimeReading> TargetTime::read_cgroup() {
    const auto text = read_file(fmt::format("/proc/self/fd/{}/cpu.stat", scope_.cgroup.get()));
    if (!text) {
        return std::nullopt;
    }
    const CpuTime now{to_number(field_of(*text, "user_usec")) * 1000,
                      to_number(field_of(*text, "system_usec")) * 1000};
    // One that was made anew starts from 0.
    return CpuTimeReading{now.without(std::exchange(cgroup_, now).value_or(now))};
}

std::optional<CpuTimeReading> TargetTime::read(const std::vector<Sighting>& targets,
                                               const std::vector<int>& cpus, bool are_all_cpus) {
    if (scope_.is_whole_machine || !are_all_cpus) {
        const std::optional<Machine> machine = read_machine(cpus);
        if (!machine || scope_.is_whole_machine) {
            return machine ? std::optional(machine->on_sampled) : std::nullopt;
        }
        elsewhere_ns_ += machine->elsewhere_ns;
    }
    std::optional<CpuTimeReading> reading = scope_.cgroup ? read_cgroup() : family_.read(targets);
    if (reading && !are_all_cpus) {
        // No counter tells where a process ran, so it may have done all the work of other CPUs.
        const uint64_t elsewhere_ns = std::exchange(elsewhere_ns_, 0);
        reading->used = reading->used.without({elsewhere_ns, elsewhere_ns});
        reading->is_partial = true;
    }
    return reading;
}

}  // namespace erecord
