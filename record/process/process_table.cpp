#include "record/process/process_table.h"

#include <algorithm>
#include <set>
#include <utility>

#include "record/process/address_space.h"
#include "record/process/binary.h"
#include "record/process/found_file.h"
#include "record/process/resident_code.h"
#include "record/system/clock.h"
#include "record/system/shortage_watch.h"

namespace erecord {
namespace {

constexpr size_t kUncheckedMappings = 1024;
// Snapshots of a huge process take so long that they make us miss events, which calls for another.
constexpr uint64_t kPausePerSnapshotTime = 4;
// Until a file that could not be opened for a shortage is tried again.
constexpr uint64_t kRetryNs = kSecond;

}  // namespace

ProcessTable::ProcessTable(Settings settings, Host& host, BinaryCache& binaries,
                           ProcessObserver& observer)
    : settings_(std::move(settings)), host_(host), binaries_(binaries), observer_(observer) {}

const std::shared_ptr<Process>& ProcessTable::find(uint32_t pid, uint64_t time_ns) const {
    static const std::shared_ptr<Process> kNone;
    const auto lives = by_pid_.find(pid);
    if (lives == by_pid_.end()) {
        return kNone;
    }
    const auto next = std::ranges::upper_bound(lives->second, time_ns, {}, &Process::began_ns);
    return next == lives->second.begin() ? kNone : next[-1];
}

std::shared_ptr<Process> ProcessTable::begin(uint32_t pid, uint64_t time_ns) {
    auto process =
        std::make_shared<Process>(Process{.pid = pid,
                                          .serial = ++last_serial_,
                                          .began_ns = time_ns,
                                          .seen_ns = time_ns,
                                          .has_missed_events = time_ns < gap_end_ns_,
                                          .followed_since_ns = std::max(time_ns, gap_end_ns_)});
    if (const auto& before = find(pid, time_ns)) {
        // What /proc showed of it was, it turns out, this later program.
        if (before->snapshot_ns > time_ns) {
            disown(before, time_ns, 0, UINT64_MAX);
            disown_heirs(*before, time_ns, 0, UINT64_MAX);
            before->executable = nullptr;
        }
        if (before->command_line_ns > time_ns) {
            before->command_line = nullptr;
        }
        end(before, time_ns);
    }
    auto& lives = by_pid_[pid];
    const auto next = std::ranges::upper_bound(lives, time_ns, {}, &Process::began_ns);
    if (next != lives.end()) {
        end(process, (*next)->began_ns);
    }
    lives.insert(next, process);
    return process;
}

void ProcessTable::end(const std::shared_ptr<Process>& process, uint64_t time_ns) {
    if (process->ended_ns == kForever) {
        process->ended_ns = time_ns;
        ended_.push_back(process);
    }
}

std::shared_ptr<Process> ProcessTable::add(Sighting target, uint64_t began_ns) {
    std::shared_ptr<Process> process = begin(target.pid, began_ns);
    process->seen_ns = target.time_ns;
    process->is_surely_target = process->has_missed_events = true;
    if (const auto mapped = last_mapped_ns_.find(target.pid); mapped != last_mapped_ns_.end()) {
        process->followed_since_ns = std::max(process->followed_since_ns, mapped->second);
    }
    return process;
}

// The live target with this pid, which may be a newcomer to -a or --cgroup.
std::shared_ptr<Process> ProcessTable::follow(uint32_t pid, uint64_t time_ns) {
    const std::shared_ptr<Process>& known = find(pid, time_ns);
    if (known && time_ns < known->ended_ns) {
        return known;
    }
    if (pid == 0 || !settings_.is_target || !settings_.is_target(pid)) {
        return nullptr;
    }
    return add({pid, time_ns}, known ? known->ended_ns : 0);
}

void ProcessTable::apply(const ProcessEvent& event) {
    switch (event.kind) {
        case ProcessEvent::Kind::kFork:
            return on_fork(event);
        case ProcessEvent::Kind::kExec:
            return on_exec(event);
        case ProcessEvent::Kind::kMap:
            on_map(event);
            last_mapped_ns_[event.pid] = event.time_ns;
            return;
        case ProcessEvent::Kind::kThreadStart:
        case ProcessEvent::Kind::kThreadEnd:
            return on_thread(event);
        case ProcessEvent::Kind::kGap:
            observer_.on_kernel_change(event);
            return on_gap(event);
        case ProcessEvent::Kind::kKernelCode:
            return observer_.on_kernel_change(event);
        case ProcessEvent::Kind::kRename:
            return on_rename(event);
    }
}

void ProcessTable::on_thread(const ProcessEvent& event) {
    const std::shared_ptr<Process>& process = find(event.pid, event.time_ns);
    if (!process || event.time_ns <= process->snapshot_ns) {
        return;
    }
    process->threads += event.kind == ProcessEvent::Kind::kThreadStart ? 1 : -1;
    // A snapshot's count may have missed threads that were just starting.
    if (process->threads <= 0 && (process->snapshot_ns != 0 || process->has_missed_events)) {
        process->threads = host_.status(event.pid).value_or(ProcessStatus{}).live_threads;
    }
    if (process->threads <= 0) {
        end(process, event.time_ns);
    }
}

// Code that is the same before and after the gap may have been other code in between.
void ProcessTable::on_gap(const ProcessEvent& event) {
    gap_end_ns_ = std::max(gap_end_ns_, event.until_ns);
    for (const auto& [pid, lives] : by_pid_) {
        for (const std::shared_ptr<Process>& process : lives) {
            if (process->ended_ns <= event.time_ns) {
                continue;
            }
            // Only samples that carry its identity show that no exec was missed.
            const auto resident = process->identified_ns <= event.time_ns
                                      ? find_resident_code(*process)
                                      : std::set<const Binary*>();
            note_change(process, process->space.end_where(event.time_ns, [&](const Mapping& old) {
                return old.snapshot_ns > event.time_ns || !resident.contains(old.binary.get());
            }));
            process->has_missed_events = true;
            process->followed_since_ns = std::max(process->followed_since_ns, gap_end_ns_);
        }
    }
}

void ProcessTable::on_fork(const ProcessEvent& event) {
    const std::shared_ptr<Process> parent = follow(event.parent_pid, event.time_ns);
    if (!parent) {
        // A target that had this pid is certainly over.
        if (const auto& before = find(event.pid, event.time_ns)) {
            before->pid_went_to_stranger = true;
            end(before, event.time_ns);
        }
        return;
    }
    refresh(parent, event.time_ns);
    const std::shared_ptr<Process> born = begin(event.pid, event.time_ns);
    Process& child = *born;
    child.root = parent->root;
    if (parent->has_missed_events) {
        // It may be another program by now, or another process.
        child.has_missed_events = true;
        return;
    }
    if (parent->space.newest_snapshot_ns() > event.time_ns) {
        parent->heirs.push_back(born);
    }
    for (auto [end, mapping] : parent->space.live()) {
        mapping.from_ns = event.time_ns;
        mapping.written_in_segment = 0;
        if (mapping.binary->is_anonymous()) {
            // From here on the two compile different things.
            mapping.binary = binaries_.anonymous_code(child);
        }
        child.space.map(mapping, event.time_ns);
    }
    child.is_surely_target = parent->is_surely_target;
    child.relook_ns = parent->relook_ns;
    child.mappings_at_snapshot = parent->mappings_at_snapshot;
    child.executable = parent->executable;
    child.command_line = parent->command_line;
    child.has_parents_command_line = child.command_line != nullptr;
    observer_.on_fork(*parent, child);
}

void ProcessTable::on_exec(const ProcessEvent& event) {
    // The kernel reports an exit just before the exec of a set-uid program.
    std::shared_ptr<Process> before = find(event.pid, event.time_ns);
    if (!before || before->pid_went_to_stranger) {
        before = follow(event.pid, event.time_ns);
    }
    if (before) {
        Process& process = *begin(event.pid, event.time_ns);
        // After its exit, seen or missed, this may be the exec of a stranger whose fork was missed.
        const bool may_have_gone = before->has_missed_events || before->ended_ns < event.time_ns;
        process.is_surely_target = before->is_surely_target;
        if (process.is_surely_target && may_have_gone) {
            const std::optional<ProcessStatus> status = host_.status(event.pid);
            process.is_surely_target = status && status->started_by(before->seen_ns);
        }
        process.is_surely_target |= names_a_target(event);
        process.root = before->root;
        hold_root(process);
    } else if (names_a_target(event)) {
        Process& process = *begin(event.pid, event.time_ns);
        process.is_surely_target = true;
        hold_root(process);
    }
}

bool ProcessTable::names_a_target(const ProcessEvent& event) const {
    // Outside the recorder's pid namespace, every process is 0.
    return settings_.name && event.pid != 0 && event.tid == event.pid &&
           settings_.name->matches(event.name);
}

void ProcessTable::on_rename(const ProcessEvent& event) {
    if (names_a_target(event) && !follow(event.pid, event.time_ns) &&
        !host_.status(event.pid).value_or(ProcessStatus{}).is_kernel_thread) {
        refresh(add({event.pid, event.time_ns}, event.time_ns), event.time_ns);
        ++renamed_targets_;
    }
}

void ProcessTable::on_map(const ProcessEvent& event) {
    // What it tells may have been undone at once.
    if (event.time_ns < gap_end_ns_) {
        return;
    }
    const std::shared_ptr<Process> process = follow(event.pid, event.time_ns);
    if (!process) {
        return;
    }
    refresh(process, event.time_ns);
    if (settings_.keeps_arguments && !process->command_line) {
        read_command_line(*process);
    }
    if (event.time_ns < process->space.newest_snapshot_ns()) {
        disown_heirs(*process, event.time_ns, event.range.start, event.range.end);
    }
    const Mapping mapping = to_mapping(*process, event.range, event.time_ns);
    if (process->space.live().empty() && !process->has_missed_events) {
        // The kernel maps the program before its loader.
        process->executable = mapping.binary;
    }
    note_change(process, process->space.map(mapping, event.time_ns));
    observer_.on_mapping(*process, mapping);
    // No event tells of an munmap, so a fresh look is the only way to shed what is gone.
    if (process->space.live().size() > 2 * process->mappings_at_snapshot + kUncheckedMappings ||
        lacks_file(event.range)) {
        process->relook_ns = 0;
        refresh(process, event.time_ns);
    }
}

// These addresses changed at `time_ns`, so a later snapshot says nothing of them before that.
bool ProcessTable::disown(const std::shared_ptr<Process>& process, uint64_t time_ns, uint64_t start,
                          uint64_t end) {
    const bool had_any = process->space.end_where(time_ns, [=](const Mapping& seen) {
        return seen.snapshot_ns > time_ns && seen.start < end && start < seen.end;
    });
    note_change(process, had_any);
    return had_any;
}

void ProcessTable::disown_heirs(const Process& process, uint64_t time_ns, uint64_t start,
                                uint64_t end) {
    for (const std::weak_ptr<Process>& entry : process.heirs) {
        if (const std::shared_ptr<Process> heir = entry.lock()) {
            if (heir->snapshot_ns == 0 && disown(heir, time_ns, start, end)) {
                heir->has_missed_events = true;
            }
            disown_heirs(*heir, time_ns, start, end);
        }
    }
}

Mapping ProcessTable::to_mapping(Process& process, const MappedRange& range, uint64_t mapped_ns) {
    const ShortageWatch shortage;
    Mapping mapping{range.start, range.end, range.file_offset,
                    binaries_.identify(process, range, mapped_ns), mapped_ns};
    if (mapping.binary->is_anonymous()) {
        mapping.file_offset = mapping.start;
        return mapping;
    }
    if (shortage.error_number() != 0 && mapping.binary->description().identity.empty()) {
        process.relook_ns = std::min(process.relook_ns, host_.now_ns() + kRetryNs);
    }
    return mapping;
}

void ProcessTable::note_change(const std::shared_ptr<Process>& process, bool has_code_ended) {
    if (has_code_ended) {
        observer_.on_code_replaced(*process);
    }
    if (!process->space.past().empty() && !std::exchange(process->has_past_code, true)) {
        with_past_code_.push_back(process);
    }
}

void ProcessTable::hold_root(Process& process) {
    if (RootDirectory root = host_.root(process.pid)) {
        process.root = std::move(root);
    }
}

void ProcessTable::read_command_line(Process& process) {
    std::string text = host_.command_line(process.pid);
    process.command_line =
        text.empty() ? nullptr : std::make_shared<const std::string>(std::move(text));
    process.command_line_ns = host_.now_ns();
}

void ProcessTable::refresh(const std::shared_ptr<Process>& process, uint64_t known_ns) {
    if ((!process->has_missed_events && known_ns < process->relook_ns) ||
        process->ended_ns != kForever ||
        known_ns < std::max(process->next_snapshot_ns, gap_end_ns_)) {
        return;
    }
    const uint64_t cpu_before_ns = host_.own_cpu_ns();
    const ShortageWatch shortage;
    const Snapshot snapshot = host_.snapshot(process->pid);
    if (shortage.error_number() == 0) {
        if (snapshot.status && snapshot.status->started_by(process->seen_ns)) {
            take_in(process, snapshot, known_ns);
        } else {
            // Unless its events were missed, they will tell when it ended.
            process->relook_ns = kForever;
            if (process->has_missed_events) {
                end(process, host_.now_ns());
            }
        }
    }
    const uint64_t took_ns = host_.own_cpu_ns() - cpu_before_ns;
    process->next_snapshot_ns = host_.now_ns() + kPausePerSnapshotTime * took_ns;
}

void ProcessTable::take_in(const std::shared_ptr<Process>& process, const Snapshot& snapshot,
                           uint64_t known_ns) {
    process->snapshot_ns = host_.now_ns();
    // What no event has mapped since we began to follow it has been there since then. If we never
    // lost track, it has been moved there by mremap, at no known time.
    const uint64_t from_ns = std::exchange(process->has_missed_events, false)
                                 ? process->followed_since_ns
                                 : process->snapshot_ns;
    process->relook_ns = kForever;
    process->threads = snapshot.status->live_threads;
    process->mappings_at_snapshot = snapshot.ranges.size();
    std::erase_if(process->heirs, [](const auto& heir) { return heir.expired(); });
    hold_root(*process);
    if (settings_.keeps_arguments) {
        read_command_line(*process);
    }
    AddressSpace& space = process->space;
    bool has_code_ended = space.end_where(known_ns, [&](const Mapping& old) {
        const auto now =
            std::ranges::upper_bound(snapshot.ranges, old.start, {}, &MappedRange::end);
        return now == snapshot.ranges.end() || now->start >= old.end;
    });
    for (const MappedRange& range : snapshot.ranges) {
        const ShortageWatch shortage;
        Mapping mapping = to_mapping(*process, range, 0);
        if (shortage.error_number() != 0 && space.find(range.start, process->snapshot_ns)) {
            continue;
        }
        mapping.from_ns = from_ns;
        mapping.snapshot_ns = process->snapshot_ns;
        if (range.path == snapshot.executable) {
            process->executable = mapping.binary;
        }
        has_code_ended |= space.map(mapping, known_ns);
        // At once, since its file may be closed to make room for the next.
        observer_.on_mapping(*process, mapping);
    }
    note_change(process, has_code_ended);
    if (process->threads <= 0) {
        end(process, host_.now_ns());
    }
}

void ProcessTable::release_mappings_before(uint64_t time_ns) {
    for (; !ended_.empty() && ended_.front()->ended_ns < time_ns; ended_.pop_front()) {
        Process& process = *released_.emplace_back(ended_.front());
        observer_.on_end(process);
        process.space.release_live();
        process.executable = nullptr;
        process.command_line = nullptr;
        process.root = nullptr;
    }
    forget_past_code(time_ns, false);
}

size_t ProcessTable::forget_before(uint64_t time_ns) {
    const size_t known = released_.size();
    for (; !released_.empty() && released_.front()->ended_ns < time_ns; released_.pop_front()) {
        const auto lives = by_pid_.find(released_.front()->pid);
        std::erase(lives.value(), released_.front());
        if (lives->second.empty()) {
            by_pid_.erase(lives);
        }
    }
    forget_past_code(time_ns, true);
    for (auto mapped = last_mapped_ns_.begin(); mapped != last_mapped_ns_.end();) {
        mapped = mapped->second < time_ns ? last_mapped_ns_.erase(mapped) : std::next(mapped);
    }
    return known - released_.size();
}

void ProcessTable::forget_past_code(uint64_t time_ns, bool are_counts_drained) {
    std::erase_if(with_past_code_, [=](const std::weak_ptr<Process>& entry) {
        const std::shared_ptr<Process> process = entry.lock();
        if (!process) {
            return true;
        }
        if (are_counts_drained || !process->keeps_past_for_counts) {
            process->space.forget_past_before(time_ns);
        }
        process->has_past_code = !process->space.past().empty();
        return !process->has_past_code;
    });
}

void ProcessTable::sweep(uint64_t now_ns) {
    for (const auto& [pid, lives] : by_pid_) {
        if (lives.back()->ended_ns == kForever && !host_.has_process(pid)) {
            end(lives.back(), now_ns);
        }
    }
}

std::vector<std::shared_ptr<Process>> ProcessTable::live_processes() const {
    std::vector<std::shared_ptr<Process>> processes;
    for (const auto& [pid, lives] : by_pid_) {
        if (lives.back()->ended_ns == kForever && lives.back()->is_surely_target) {
            processes.push_back(lives.back());
        }
    }
    return processes;
}

std::vector<Sighting> ProcessTable::live_targets() const {
    std::vector<Sighting> targets;
    for (const std::shared_ptr<Process>& process : live_processes()) {
        targets.push_back({process->pid, process->seen_ns});
    }
    return targets;
}

}  // namespace erecord
