#include "record/source/bpf/bpf_source.h"

#include <bpf/bpf.h>
#include <fmt/format.h>
#include <sched.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <utility>

#include "format/base/error.h"
#include "record/model/event_types.h"
#include "record/source/bpf/kernel_features.h"
#include "record/source/bpf/ring_records.h"
#include "record/source/bpf/skeleton.h"
#include "record/source/perf/perf_events.h"
#include "record/source/tick_plan.h"
#include "record/system/clock.h"
#include "record/system/files.h"
#include "record/system/own_rights.h"
#include "record/system/proc/procfs.h"

namespace erecord {

namespace {

constexpr std::string_view kLabelsStage = "labels";

// The fourth field of /proc/loadavg reads "running/all".
size_t count_tasks() {
    const std::string load = read_file("/proc/loadavg").value_or("");
    return to_number(load.substr(load.find('/') + 1));
}

settings choose_settings(const SamplingSettings& sampling, const Scope& scope,
                         const MapSizes& sizes) {
    const bool has_labels = !sampling.label_keys.empty();
    settings chosen{
        .started_ns = now_ns(),
        .mode = scope.is_whole_machine ? TARGET_ALL
                : scope.cgroup         ? TARGET_CGROUP
                                       : TARGET_PIDS,
        .pid_namespace = own_pid_namespace(),
        .max_depth = sampling.max_depth,
        .word_capacity = MAX_KERNEL_FRAMES + MOST_MEMORY_WORDS +
                         (has_labels ? MOST_LABEL_WORDS : 0) +
                         sampling.max_depth * (1 + MOST_WORDS_PER_INTERPRETER_FRAME),
        .rule_bucket_mask = static_cast<uint32_t>(sizes.rules / SLOTS_PER_BUCKET - 1),
        .copy_limit_bytes =
            static_cast<uint32_t>(std::min<uint64_t>(MAX_COPY_PAGES * PAGE_BYTES, sizes.ring / 2)),
        .wake_at_bytes = static_cast<uint32_t>(sizes.ring / 4),
        .timeline = sampling.timeline,
        .event = series_of(kDefaultEvent),
        .lacks_tail_calls = !kernel_features().has_tail_calls,
        .labels_stage = has_labels ? object_number(kLabelsStage) : LAST_STAGE,
    };
    std::ranges::transform(sampling.label_keys, chosen.label_keys, [](const std::string& key) {
        std::array<__u64, LABEL_KEY_BYTES / sizeof(__u64)> words{};
        return hash_label_key(words.data(),
                              key.copy(reinterpret_cast<char*>(words.data()), LABEL_KEY_BYTES));
    });
    return chosen;
}

uint64_t load(__u64& counter) {
    return std::atomic_ref(counter).load();
}

// From the kernel's "%pS": "name+0x12/0x80 [module]".
std::optional<KernelSymbol> parse_printed_symbol(std::string_view text, uint64_t address) {
    const size_t offset = text.find("+0x");
    const size_t size = text.find("/0x");
    if (offset == std::string_view::npos || size == std::string_view::npos) {
        return std::nullopt;
    }
    KernelSymbol symbol{.name = std::string(text.substr(0, offset)),
                        .start = address - to_number(text.substr(offset + 3), 16),
                        .size = to_number(text.substr(size + 3), 16)};
    if (const size_t bracket = text.find('[', size); bracket != std::string_view::npos) {
        symbol.module = text.substr(bracket + 1, text.find(']', bracket) - bracket - 1);
    }
    return symbol;
}

}  // namespace

BpfSource::BpfSource(const SamplingSettings& sampling, const Scope& scope,
                     const BpfEventsMaker& make_events, size_t cpu_count,
                     const ProcessEvents& events, Poller& poller)
    : events_(events),
      cgroup_(scope.cgroup.get()),
      has_timer_(sampling.has_timer),
      period_ns_(sampling.period_ns()),
      periods_ns_(split_period(period_ns_)),
      sizes_(choose_map_sizes(sampling, cpu_count, count_tasks())),
      programs_(choose_settings(sampling, scope, sizes_), sizes_, scope.name, sampling.verbose),
      types_(sampling.events),
      walker_(programs_) {
    stats_.emplace_back(programs_.object().maps.stats);
    // Before the ring is mapped, so that its pages do not add to the memory that loading takes.
    other_events_ = make_events(programs_, sizes_);
    for (const auto& event : other_events_) {
        if (HeapProber* prober = event->prober()) {
            walker_.set_prober(*prober);
        }
        for (const EventObject& object : event->objects()) {
            events_by_series_[object.config.event] = event.get();
            walker_.stages().add_event(object);
            stats_.emplace_back(bpf_object__find_map_by_name(&object.object, "stats"));
        }
    }
    if (!sampling.label_keys.empty()) {
        walker_.stages().load(kLabelsStage);
    }
    if (!kernel_features().names_addresses) {
        // Reading it takes long enough for the ring to fill, so it comes before the samples.
        kallsyms_.emplace().find(0);
    }
    const auto& maps = programs_.object().maps;
    ring_.emplace(*maps.ring);
    poller.watch(bpf_map__fd(maps.ring));
    add_targets(scope);
    const auto memory = memory_bytes;
    map_use_ = {
        {"pids", sizes_.pids, 0, memory(maps.pids)},
        {"counts", sizes_.counts, 0, memory(maps.counts_even) + memory(maps.counts_odd)},
        {"stacks", sizes_.stacks, 0, memory(maps.stacks)},
        {"rules", sizes_.rules, 0, memory(maps.rules)},
        {"ring", sizes_.ring, 0, memory(maps.ring)},
        {"scratch", stats_.front().entries().size(), cpu_count,
         stats_.size() * (memory(maps.scratch) + memory(maps.stats))},
    };
}

template <typename Field>
uint64_t BpfSource::sum(Field field) const {
    uint64_t total = 0;
    for (const SharedArray<cpu_stats>& of_event : stats_) {
        total += of_event.sum(field);
    }
    return total;
}

void BpfSource::sample_on(const std::vector<int>& cpus) {
    std::erase_if(ticks_,
                  [&](const auto& tick) { return !std::ranges::binary_search(cpus, tick.first); });
    for (const int cpu : cpus) {
        if (!ticks_.contains(cpu)) {
            set_weight_on(cpu);
            for (const uint64_t period_ns :
                 std::span(periods_ns_).first(has_timer_ ? periods_ns_.size() : 0)) {
                start_tick(cpu, period_ns);
            }
            for (const auto& event : other_events_) {
                event->sample_on(cpu);
            }
        }
    }
}

void BpfSource::set_weight(uint32_t weight) {
    weight_ = weight;
    periods_ns_ = split_period(period_ns_ * weight);
    for (auto tick = ticks_.begin(); tick != ticks_.end();) {
        const int cpu = tick->first;
        // This restarts a timer, so its next tick is well after the weight has been set.
        for (size_t timer = 0; tick != ticks_.end() && tick->first == cpu; ++tick, ++timer) {
            ::ioctl(tick->second.get(), PERF_EVENT_IOC_PERIOD, &periods_ns_.at(timer));
        }
        set_weight_on(cpu);
    }
    for (int cpu = 0; !has_timer_ && cpu < std::ssize(stats_.front().entries()); ++cpu) {
        set_weight_on(cpu);
    }
    for (const auto& event : other_events_) {
        event->set_weight(weight);
    }
}

void BpfSource::set_weight_on(int cpu) {
    for (const SharedArray<cpu_stats>& of_event : stats_) {
        std::atomic_ref(of_event.entries()[cpu].extra_weight).store(weight_ - 1);
    }
}

void BpfSource::stop() {
    ticks_.clear();
    for (const auto& event : other_events_) {
        event->stop();
    }
}

void BpfSource::take_up_running(const std::function<bool(uint32_t pid)>& is_target,
                                EventSink& sink) {
    for (const auto& event : other_events_) {
        event->take_up_running(is_target, period_, sink);
    }
}

void BpfSource::drain(EventSink& sink) {
    for (const std::vector<std::byte>& record : std::exchange(next_period_, {})) {
        pass_on(*reinterpret_cast<const sample_header*>(record.data()), sink);
    }
    consume(sink);
    for (const auto& event : other_events_) {
        event->after_drain(sink);
    }
}

uint64_t BpfSource::next_look_ns(uint64_t /*now_ns*/) const {
    uint64_t next_ns = kForever;
    for (const auto& event : other_events_) {
        next_ns = std::min(next_ns, event->next_look_ns());
    }
    return next_ns;
}

void BpfSource::end_period(EventSink& sink, bool ends_segment) {
    drain(sink);
    generation_ += ends_segment;
    const uint64_t end_ns = now_ns();
    std::atomic_ref(programs_.globals().control).store(uint64_t{generation_} << 32 | (period_ + 1));
    // The first wait sees out the programs of the old period. The second sees out any that
    // reserved room before those did, since the ring cannot be read past such a record.
    wait_for_running_programs();
    wait_for_running_programs();
    consume(sink);
    drain_counts(sink);
    for (const auto& event : other_events_) {
        event->end_period(period_, end_ns, ends_segment, sink);
    }
    if (kallsyms_) {
        kallsyms_->refresh();
    }
    ++period_;
}

SourceTotals BpfSource::totals() const {
    SourceTotals totals{.maps = map_use_};
    const auto lost = [this](loss reason) {
        return sum([reason](cpu_stats& cpu) -> __u64& { return cpu.lost[reason]; });
    };
    const uint64_t untracked = sum(&cpu_stats::untracked_processes);
    const std::string more_pids =
        fmt::format("--map-size pids={}", std::bit_ceil(2 * (sizes_.pids + untracked) + 4000));
    totals.losses = {
        {"ring_full", lost(LOST_RING_FULL), larger_ring()},
        {"pids_full", lost(LOST_PIDS_FULL), more_pids},
        {"other_pid_namespace", lost(LOST_OTHER_NAMESPACE),
         "run erecord in the host's pid namespace"},
    };
    // After the losses, so that it includes them.
    totals.taken = sum(&cpu_stats::taken);
    totals.busy_ns = sum(&cpu_stats::busy_ns);
    if (untracked) {
        totals.warnings.push_back("the pids map is full, so new processes go unsampled; use " +
                                  more_pids);
    }
    if (kallsyms_ && kallsyms_->is_empty()) {
        totals.warnings.emplace_back(
            "kernel frames have no names, as this kernel's BPF cannot tell them and /proc/kallsyms "
            "shows no addresses; see `erecord --check`");
    }
    for (const auto& event : other_events_) {
        event->add_totals(totals);
    }
    walker_.stages().add_warnings(totals.warnings);
    uint64_t ring_peak = 0;
    for (const SharedArray<cpu_stats>& of_event : stats_) {
        for (cpu_stats& cpu : of_event.entries()) {
            ring_peak = std::max(ring_peak, load(cpu.peak_ring_bytes));
        }
    }
    const uint64_t peaks[] = {static_cast<uint64_t>(programs_.globals().pids_peak), counts_peak_,
                              sum(&cpu_stats::stacks_sent), walker_.rules().used_slots(),
                              ring_peak};
    for (size_t i = 0; i < std::size(peaks); ++i) {
        totals.maps[i].peak = std::min(peaks[i], totals.maps[i].capacity);
    }
    // One size sets both.
    std::ranges::find(totals.maps, "rules", &ecap::RecorderCost::Map::name)->memory_bytes +=
        walker_.stages().map_bytes();
    return totals;
}

std::optional<KernelSymbol> BpfSource::kernel_symbol(uint64_t address) {
    if (kallsyms_) {
        return kallsyms_->find_current(address);
    }
    bpf_test_run_opts run{.sz = sizeof(run), .ctx_in = &address, .ctx_size_in = sizeof(address)};
    const int program = bpf_program__fd(programs_.object().progs.name_kernel_address);
    if (bpf_prog_test_run_opts(program, &run) != 0 || run.retval > KERNEL_NAME_BYTES) {
        return std::nullopt;
    }
    return parse_printed_symbol(programs_.object().bss->kernel_name, address);
}

void BpfSource::wake_on_exec(exec_interest wanted) {
    std::atomic_ref(programs_.globals().wake_on_exec).store(wanted);
}

uint64_t BpfSource::notable_execs() const {
    return load(programs_.globals().notable_execs);
}

void BpfSource::add_targets(const Scope& scope) {
    if (scope.cgroup) {
        follow_new_cgroup();
    }
    for (const uint32_t pid : scope.pids) {
        add_target(pid, {.wait_for_exec = scope.is_command}, scope.pids.size());
    }
}

void BpfSource::follow_new_cgroup() {
    const uint32_t first = 0;
    if (bpf_map_update_elem(bpf_map__fd(programs_.object().maps.target_cgroup), &first, &cgroup_,
                            BPF_ANY) != 0) {
        throw ecap::system_error("cannot select the cgroup", errno);
    }
}

bool BpfSource::add_target(uint32_t pid, const target& state, size_t wanted) {
    const int pids = bpf_map__fd(programs_.object().maps.pids);
    if (bpf_map_update_elem(pids, &pid, &state, BPF_NOEXIST) != 0) {
        if (errno == EEXIST) {
            return false;
        }
        throw ecap::Error("the pids map cannot hold the processes to record",
                          fmt::format("use --map-size pids={}", 4096 + wanted));
    }
    shared_globals& globals = programs_.globals();
    globals.pids_peak = std::max(globals.pids_peak, ++std::atomic_ref(globals.pids_in_use));
    return true;
}

bool BpfSource::follow(const std::vector<Sighting>& processes) {
    bool has_new = false;
    for (const Sighting& process : processes) {
        if (!add_target(process.pid, {}, processes.size())) {
            continue;
        }
        has_new = true;
        // An entry that came too late to be removed would go to the next owner of the pid.
        if (!is_still_there(process) &&
            bpf_map_delete_elem(bpf_map__fd(programs_.object().maps.pids), &process.pid) == 0) {
            --std::atomic_ref(programs_.globals().pids_in_use);
        }
    }
    return has_new;
}

void BpfSource::start_tick(int cpu, uint64_t period_ns) {
    perf_event_attr attributes = tick_event(period_ns);
    attributes.exclude_idle = programs_.config().mode != TARGET_ALL;
    ecap::UniqueFd tick = open_perf_event(attributes, kEveryTask, cpu);
    if (!tick) {
        return;
    }
    // Only to hear of throttling: the program returns 0, so the kernel writes no samples.
    if (const PerfBuffer* buffer = events_.buffer_of(cpu)) {
        buffer->redirect(tick.get());
    }
    const int program = bpf_program__fd(programs_.object().progs.on_tick);
    if (::ioctl(tick.get(), PERF_EVENT_IOC_SET_BPF, program) != 0 ||
        ::ioctl(tick.get(), PERF_EVENT_IOC_ENABLE, 0) != 0) {
        throw ecap::system_error(fmt::format("cannot start sampling on CPU {}", cpu), errno);
    }
    ticks_.emplace(cpu, std::move(tick));
}

void BpfSource::pass_on(const sample_header& header, EventSink& sink) {
    if (header.event != series_of(kDefaultEvent)) {
        events_by_series_.at(header.event)->on_record(header, sink);
    } else {
        pass_on_record(header, kDefaultEvent, sink);
    }
}

// Stops at the first sample taken after it began, so that it ends however fast they come.
void BpfSource::consume(EventSink& sink) {
    ring_->consume([this, &sink, until_ns = now_ns()](std::span<const std::byte> record) {
        if (record.size() < sizeof(sample_header)) {
            return true;  // only a wake-up
        }
        const auto& header = *reinterpret_cast<const sample_header*>(record.data());
        if (header.period == period_) {
            pass_on(header, sink);
        } else {
            next_period_.emplace_back(record.begin(), record.end());
        }
        return header.time_ns <= until_ns;
    });
    const uint64_t lost_bytes = sum(&cpu_stats::lost_ring_bytes);
    worst_overflow_bytes_ =
        std::max(worst_overflow_bytes_, lost_bytes - std::exchange(lost_bytes_, lost_bytes));
}

void BpfSource::wait_for_running_programs() const {
    for (const SharedArray<cpu_stats>& of_event : stats_) {
        for (cpu_stats& cpu : of_event.entries()) {
            for (const uint64_t entered = load(cpu.entered); load(cpu.left) < entered;) {
                ::sched_yield();
            }
        }
    }
}

void BpfSource::drain_counts(EventSink& sink) {
    const uint64_t counted = sum(&cpu_stats::counted);
    if (counted == drained_) {
        return;
    }
    const auto& maps = programs_.object().maps;
    const auto entries = drainer_.read<count_key, count>(
        bpf_map__fd(period_ % 2 ? maps.counts_odd : maps.counts_even), true);
    counts_peak_ = std::max<uint64_t>(counts_peak_, entries.size());
    for (const auto& [key, value] : entries) {
        drained_ += value.samples;
        sink.on_count(to_count(key, value, *types_->all().at(key.event)));
    }
}

std::string BpfSource::larger_ring() const {
    constexpr uint64_t kMiB = 1 << 20;
    const uint64_t enough = std::bit_ceil(2 * (sizes_.ring + worst_overflow_bytes_));
    if (enough > 1024 * kMiB) {
        return kernel_features().is_old() ? "a lower -F" : "a lower -F, or --unwind kernel";
    }
    return fmt::format("--map-size ring={}M", std::max<uint64_t>(enough / kMiB, 1));
}

}  // namespace erecord
