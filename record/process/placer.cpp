#include "record/process/placer.h"

#include <algorithm>
#include <utility>

#include "record/model/ending.h"
#include "record/model/process_event.h"
#include "record/model/process_facts.h"
#include "record/process/process.h"
#include "record/system/clock.h"

namespace erecord {
namespace {

// An event can reach the ring this much later than its time, if its virtual CPU is held up.
constexpr uint64_t kRingDelayNs = 50 * kMillisecond;
constexpr uint64_t kSweepEveryNs = 30 * kSecond;
constexpr uint64_t kTeardownNs = 100 * kMillisecond;

// Its end, or its parent's, may have been among the events that were missed.
bool may_be_a_stranger(const Process& process, Host& host) {
    const auto status = process.has_missed_events ? host.status(process.pid) : std::nullopt;
    return !process.is_surely_target || (status && !status->started_by(process.seen_ns));
}

}  // namespace

Placer::Placer(const Settings& settings, Host& host, ProcessFeed& feed, BinaryCache& binaries,
               ProcessObserver& observer, uint64_t start_ns)
    : settings_(settings),
      host_(host),
      feed_(feed),
      binaries_(binaries),
      processes_(settings.table, host, binaries, observer),
      start_ns_(start_ns),
      last_sweep_ns_(start_ns) {
    if (!settings.source_names_threads) {
        thread_names_.emplace(host, settings.pids);
    }
}

void Placer::take_up_targets() {
    binaries_.fit_limits();
    catch_up();
    for (const uint32_t pid : settings_.pids) {
        const std::shared_ptr<Process> process = processes_.add({pid, start_ns_}, start_ns_);
        // Until its exec, the command is only a copy of the recorder.
        if (!settings_.awaits_exec) {
            processes_.refresh(process, feed_.horizon_ns());
        }
    }
}

bool Placer::take_up(const std::vector<Sighting>& targets) {
    catch_up();
    std::vector<std::shared_ptr<Process>> added;
    for (const Sighting& target : targets) {
        const std::shared_ptr<Process>& known = processes_.find(target.pid, target.time_ns);
        if (known && target.time_ns < known->ended_ns) {
            known->is_surely_target = true;
        } else {
            added.push_back(processes_.add(target, known ? known->ended_ns : 0));
        }
    }
    for (const std::shared_ptr<Process>& process : added) {
        // Many snapshots take long enough for the buffers to fill.
        catch_up();
        processes_.refresh(process, feed_.horizon_ns());
    }
    return !added.empty();
}

bool Placer::is_of_target(const RawEvent& raw) {
    const uint64_t time_ns = raw.measured.time_ns;
    catch_up_to(time_ns);
    const std::shared_ptr<Process>& process = processes_.find(raw.pid, time_ns);
    if (!process || (gaps_ != 0 && may_be_a_stranger(*process, host_))) {
        return false;
    }
    // After its exit is reported, a process still tears down its memory. The events of a command do
    // not tell when a stranger takes its pid.
    return time_ns < process->ended_ns ||
           (raw.stack.ending == Ending::kNoUserStack && !process->pid_went_to_stranger &&
            (!settings_.awaits_exec || time_ns - process->ended_ns < kTeardownNs));
}

PlacedEvent Placer::place(const RawEvent& raw) {
    const uint64_t time_ns = raw.measured.time_ns;
    catch_up_to(time_ns);
    refresh_names(raw);
    PlacedEvent event{raw};
    find_process(event);

    Process& process = *event.process;
    process.has_run = true;
    if (!process.cgroup || (raw.cgroup_id != 0 && raw.cgroup_id != process.cgroup_id)) {
        process.cgroup_id = raw.cgroup_id;
        process.cgroup = host_.cgroup(process.pid, raw.cgroup_id);
    }
    event.cgroup_id = process.cgroup_id;
    event.cgroup = process.cgroup;
    if (thread_names_ && raw.process_name.empty()) {
        event.process_name = thread_names_->find(raw.pid, time_ns);
        event.measured.thread_name = thread_names_->find(raw.measured.tid, time_ns);
    }
    return event;
}

void Placer::catch_up() {
    for (const ProcessEvent& event : feed_.take()) {
        gaps_ += event.kind == ProcessEvent::Kind::kGap;
        processes_.apply(event);
        // Under -p the events may be the whole machine's, and a stranger's name is not read.
        const bool is_strangers = !settings_.pids.empty() && !settings_.awaits_exec &&
                                  event.kind != ProcessEvent::Kind::kGap &&
                                  !processes_.find(event.pid, event.time_ns) &&
                                  std::ranges::count(settings_.pids, event.pid) == 0;
        if (thread_names_ && !is_strangers) {
            thread_names_->apply(event);
        }
    }
}

void Placer::refresh_names(const RawEvent& raw) {
    if (thread_names_ && raw.pid != 0) {
        const bool has_read_process = thread_names_->refresh(raw.pid, raw.measured.time_ns);
        if (thread_names_->refresh(raw.measured.tid, raw.measured.time_ns) || has_read_process) {
            catch_up();
        }
    }
}

void Placer::find_process(PlacedEvent& event) {
    const uint64_t time_ns = event.measured.time_ns;
    const Sighting target{event.pid, time_ns};
    std::shared_ptr<Process>& process = event.process = processes_.find(event.pid, time_ns);
    if (event.stack.ending == Ending::kNoUserStack) {
        // Inside exec or exit, the process is between two identities and needs no mappings.
        if (!process || process->pid_went_to_stranger) {
            process = processes_.add(target, process ? time_ns : 0);
        }
        return;
    }
    if (!process) {
        process = processes_.add(target, 0);
    } else if (time_ns >= process->ended_ns ||
               (process->start_time && event.start_time &&
                (process->start_time != event.start_time || process->exec_id != event.exec_id))) {
        // We missed the event that began it.
        process = processes_.add(target, time_ns);
    }
    process->is_surely_target = true;
    processes_.refresh(process, feed_.horizon_ns());
    while (process->space.newest_snapshot_ns() > feed_.horizon_ns()) {
        catch_up();
    }
    if (std::exchange(process->has_parents_command_line, false)) {
        read_title(*process);
    }
    event.is_first = process->start_time == 0 && event.start_time != 0;
    if (event.is_first) {
        process->start_time = event.start_time;
        process->exec_id = event.exec_id;
        process->identified_ns = time_ns;
    }
}

// A server's worker tells what it is by writing over the arguments that it was forked with.
void Placer::read_title(Process& process) {
    std::string title = process.ended_ns == kForever ? host_.command_line(process.pid) : "";
    if (title.empty() || (process.command_line && title == *process.command_line)) {
        return;
    }
    // After an exec or an exit, it was another program's.
    catch_up();
    if (process.ended_ns == kForever && !process.has_missed_events) {
        process.command_line = std::make_shared<const std::string>(std::move(title));
    }
}

void Placer::begin_drain() {
    const uint64_t gaps = gaps_;
    catch_up();
    // Once past the gap's end, its events prompt snapshots while their processes are still there.
    if (gaps_ != gaps) {
        catch_up();
    }
    drain_began_ns_ = feed_.horizon_ns();
}

void Placer::end_drain() {
    processes_.release_mappings_before(drain_began_ns_ - kRingDelayNs);
    binaries_.trim(drain_began_ns_);
}

size_t Placer::end_period(uint64_t period_start_ns, uint64_t period_end_ns) {
    if (thread_names_) {
        thread_names_->forget_before(period_start_ns);
    }
    const size_t forgotten = processes_.forget_before(period_start_ns);
    if (period_end_ns - last_sweep_ns_ > kSweepEveryNs) {
        processes_.sweep(last_sweep_ns_ = period_end_ns);
    }
    return forgotten;
}

}  // namespace erecord
