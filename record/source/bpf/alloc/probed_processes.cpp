#include "record/source/bpf/alloc/probed_processes.h"

#include <bpf/bpf.h>
#include <fmt/format.h>
#include <poll.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "format/base/error.h"
#include "record/model/mapping.h"
#include "record/system/clock.h"
#include "record/system/cpu_time.h"
#include "record/system/proc/procfs.h"

namespace erecord {
namespace {

static_assert(static_cast<int>(HeapCall::kRealloc) == CALL_REALLOC &&
              static_cast<int>(HeapCall::kSampler) == CALL_SAMPLER &&
              static_cast<int>(HeapCall::kEndOfSweeping) == CALL_END_OF_SWEEPING);

constexpr uint64_t kSiteBytes = 8;
// Setting probes holds up every fork on the machine, so few brief processes get any.
constexpr uint64_t kYoungNs = kSecond;
constexpr uint64_t kPerYoungStartNs = 100 * kMillisecond;
constexpr uint64_t kYoungStartsAtOnce = 16;

constexpr const char* kUsePreload = "or preload the sampler (docs/memory.md)";

bool has_exited(const ecap::UniqueFd& pidfd) {
    pollfd wanted{pidfd.get(), POLLIN};
    return !pidfd || ::poll(&wanted, 1, 0) > 0;
}

bool is_followed_in(int stage) {
    return stage == STAGE_SAMPLER || stage == STAGE_FOLLOWING;
}

// By call: that of its dearest probe.
std::array<double, HEAP_CALLS> costs_by_call(const ProbePlan& plan, const HitCosts& costs) {
    std::array<double, HEAP_CALLS> by_call{};
    auto files = plan.allocators;
    if (plan.collector) {
        files.push_back(plan.collector);
    }
    for (const auto& file : files) {
        for (const Probe& probe : file->probes) {
            double& cost_ns = by_call.at(static_cast<size_t>(probe.call));
            cost_ns = std::max(cost_ns, static_cast<double>(costs.of(probe)));
        }
    }
    return by_call;
}

}  // namespace

void add_remark(HeapRemarks& remarks, const std::string& reason, const std::string& text) {
    if (std::ranges::count(remarks, HeapRemarks::value_type(reason, text)) == 0) {
        remarks.emplace(reason, text);
    }
}

std::vector<Probe> ProbedProcesses::probes_of(const ProbedFile& file, Part part) const {
    std::vector<Probe> probes = file.probes;
    if (part == kSampler) {
        // BPF thins what lies between that power of two and the interval.
        probes.front().file_offset += kSiteBytes * (std::bit_width(settings_.interval_bytes) - 1);
    } else {
        std::erase_if(probes, [part](const Probe& probe) {
            const bool is_entry =
                probe.call >= HeapCall::kRealloc && probe.call <= HeapCall::kCollectedSample;
            return is_entry != (part == kEntries || part == kCollectedEntries);
        });
    }
    return probes;
}

bool ProbedProcesses::has_sampler_everywhere(const ProbePlan& plan) const {
    return plan.sampler && commands_sampler_ && plan.sampler->inode == commands_sampler_->inode &&
           plan.sampler->device == commands_sampler_->device;
}

void ProbedProcesses::remark_on_failure(int error) {
    if ((error == EPERM || error == EACCES || error == EOPNOTSUPP) && !has_any_worked_) {
        throw ecap::system_error("cannot set probes for -e alloc", error,
                                 "run as root, on a kernel with CONFIG_UPROBE_EVENTS");
    }
    if (error != ESRCH) {
        add_remark(remarks_, "probes_failed",
                   fmt::format("the allocations of some processes are missing, as their probes "
                               "could not be set: {}",
                               std::strerror(error)));
    }
}

// Whether it is the command's first program, which had its probes before it ran.
bool ProbedProcesses::is_foreseen(const ProbePlan& plan, bool needs_probes) {
    if (plan.serial == 0 && needs_probes) {
        foreseen_pid_ = plan.pid;
    }
    if (plan.pid == foreseen_pid_ && foreseen_serial_ == 0) {
        foreseen_serial_ = plan.serial;
    }
    return plan.pid == foreseen_pid_ && plan.serial == foreseen_serial_;
}

void ProbedProcesses::plan(const ProbePlan& plan) {
    if (plan.pid == 0 && plan.sampler) {
        commands_sampler_ = plan.sampler;
        const int error = uprobes_.attach(plan.sampler->file.get(),
                                          probes_of(*plan.sampler, kSampler), 0, commands_links_);
        has_any_worked_ = error == 0;
        if (error != 0) {
            remark_on_failure(error);
        }
        return;
    }
    auto known = processes_.find(plan.pid);
    if (plan.parent_pid != 0 &&
        (known == processes_.end() || known->second.plan.serial != plan.serial)) {
        charge_parent(plan, plan.ended_ns != kForever ? plan.ended_ns - plan.began_ns
                                                      : cpu_time_ns(plan.pid));
    }
    const bool needs_probes = plan.collector || !plan.allocators.empty() ||
                              (plan.sampler && !has_sampler_everywhere(plan));
    if (!is_foreseen(plan, needs_probes) && needs_probes && plan.began_ns != 0) {
        add_remark(remarks_, "probed_late",
                   "a process that began during the recording got its probes a moment later, if at "
                   "all, so its first allocations are missing");
    }
    if (is_stopped_ || plan.pid == 0 || std::cmp_equal(plan.pid, ::getpid()) ||
        plan.ended_ns != kForever || (known == processes_.end() && !needs_probes)) {
        return;
    }
    // One that has just exited keeps its stage, by which its samples in the ring are judged.
    ecap::UniqueFd pidfd = open_pidfd(plan.pid);
    if (pidfd ? has_exited(pidfd) : errno == ESRCH) {
        return;
    }
    if (known != processes_.end() && has_exited(known->second.pidfd)) {
        remove(known->second);
        processes_.erase(known);
        known = processes_.end();
    }
    if (known == processes_.end() && processes_.size() >= settings_.most_processes) {
        charge_parent(plan, kSecond);
        return add_remark(remarks_, "too_many_processes",
                          fmt::format("the allocations of some processes are missing, as only {} "
                                      "are probed at a time; record fewer",
                                      settings_.most_processes));
    }
    Process& process = processes_[plan.pid];
    // Probes are tied to the first thread, and an exec from another makes that one the first.
    if (process.plan.serial != 0 && process.plan.serial != plan.serial) {
        const size_t others = unfollowed_.size();
        process.plan = {.pid = plan.pid};
        set_probes(process);
        // Its blocks are no loss: the exec has freed them.
        unfollowed_.resize(others);
        process.is_waiting = process.has_executed = true;
    }
    process.plan = plan;
    if (!process.pidfd) {
        process.pidfd = std::move(pidfd);
        process.cpu_ns = cpu_time_ns(plan.pid);
    }
    if (process.is_waiting) {
        start(process, now_ns());
    } else {
        set_probes(process);
    }
}

void ProbedProcesses::start(Process& process, uint64_t now_ns) {
    const uint64_t began_ns = process.plan.began_ns;
    if (process.has_executed && uprobes_.is_detaching()) {
        return;
    }
    if (began_ns != 0 && now_ns < began_ns + kYoungNs) {
        if (next_young_start_ns_ > now_ns + kYoungStartsAtOnce * kPerYoungStartNs) {
            return;
        }
        next_young_start_ns_ = std::max(next_young_start_ns_, now_ns) + kPerYoungStartNs;
    }
    process.is_waiting = false;
    process.cpu_ns = cpu_time_ns(process.plan.pid);
    process.account.stage = budget_.first_stage();
    looked_ns_ = processes_.size() == 1 ? now_ns : looked_ns_;
    set_probes(process);
}

void ProbedProcesses::set_stage(Process& process, probe_stage stage) {
    const uint32_t pid = process.plan.pid;
    probed_process& state = process.state;
    if (state.stage != stage) {
        ++state.epoch;
        process.staged_ns = now_ns();
        // Also from one way of following to the other, which does not know the same blocks.
        if (state.stage == STAGE_FOLLOWING ||
            (state.stage == STAGE_SAMPLER && process.plan.sampler)) {
            unfollowed_.emplace_back(pid, NOTE_BLOCK);
        }
    }
    state.stage = stage;
    state.has_collected_heap = process.plan.collector != nullptr;
    state.interval_distance =
        state.has_collected_heap ? process.plan.collector->interval_distance : 0;
    probed_process counted{};
    bpf_map_lookup_elem(settings_.map, &pid, &counted);
    probed_process next = state;
    std::ranges::copy(counted.hits, next.hits);
    bpf_map_update_elem(settings_.map, &pid, &next, BPF_ANY);
}

void ProbedProcesses::set_probes(Process& process) {
    const ProbePlan& plan = process.plan;
    const probe_stage stage = plan.allocators.empty() ? STAGE_SAMPLER : process.account.stage;
    std::map<LinkKey, const ProbedFile*> wanted;
    const auto want = [&](Part part, const ProbedFile& file) {
        wanted[{part, file.device, file.inode}] = &file;
    };
    for (const auto& file : plan.allocators) {
        if (stage == STAGE_FOLLOWING) {
            want(kReleases, *file);
        }
        if (stage != STAGE_PAUSED) {
            want(kEntries, *file);
        }
    }
    if (stage == STAGE_SAMPLER && plan.sampler && !has_sampler_everywhere(plan)) {
        want(kSampler, *plan.sampler);
    }
    if (plan.collector && process.account.stage == STAGE_FOLLOWING) {
        want(kCollectedReleases, *plan.collector);
    }
    if (plan.collector && process.account.stage != STAGE_PAUSED) {
        want(kCollectedEntries, *plan.collector);
    }
    if (price_.empty() && !plan.allocators.empty()) {
        const auto costs = costs_by_call(plan, uprobes_.costs());
        price_ = fmt::format(
            "a target has no preloaded sampler, so its allocator is probed. That adds about {:.1f} "
            "µs to each malloc and free, and {} (--max-overhead)",
            (costs[CALL_MALLOC] + costs[CALL_RETURN] + costs[CALL_FREE]) / 1e3,
            settings_.most_percent < 100
                ? fmt::format("is kept under {}% of the targets' CPU", settings_.most_percent)
                : "has no limit");
    }

    if (process.applied != process.account.stage) {
        if (std::exchange(process.applied, process.account.stage) == STAGE_FOLLOWING) {
            unfollowed_.emplace_back(plan.pid, NOTE_COLLECTED_BLOCK);
        }
        process.applied_ns = now_ns();
    }
    // Nothing counts until all are there.
    if (stage != process.state.stage) {
        set_stage(process, STAGE_PAUSED);
    }
    for (auto& [key, links] : process.links) {
        if (!wanted.contains(key)) {
            uprobes_.detach(links);
        }
    }
    for (const auto& [key, file] : wanted) {
        ProbeLinks& links = process.links[key];
        const int error =
            links.empty() ? uprobes_.attach(file->file.get(), probes_of(*file, std::get<Part>(key)),
                                            plan.pid, links)
                          : 0;
        if (error != 0) {
            process.plan = {.pid = plan.pid};
            set_probes(process);
            return remark_on_failure(error);
        }
        has_any_worked_ = true;
    }
    set_stage(process, stage);
}

// A child traps on the breakpoints that it inherits, and until it has probes nothing counts that.
void ProbedProcesses::charge_parent(const ProbePlan& plan, uint64_t spent_ns) {
    const auto parent = processes_.find(plan.parent_pid);
    if (parent == processes_.end() || parent->second.plan.allocators.empty()) {
        return;
    }
    if (parent->second.is_waiting) {
        charge_parent(parent->second.plan, spent_ns);
    } else if (parent->second.applied != STAGE_PAUSED) {
        parent->second.childrens_ns += spent_ns;
    }
}

void ProbedProcesses::check_first_threads() {
    for (const auto& [pid, process] : processes_) {
        const std::optional<ProcessStatus> status = read_status(pid);
        if (status && status->is_first_thread_gone && status->live_threads > 0) {
            add_remark(remarks_, "first_thread_gone",
                       "the allocations of a process are missing since its first thread ended, as "
                       "the kernel ties probes to that; start it under erecord instead");
        }
    }
}

// False where it has ended.
bool ProbedProcesses::read_costs(Process& process) {
    const uint64_t cpu_ns = std::max(cpu_time_ns(process.plan.pid), process.cpu_ns);
    const uint64_t used_ns = cpu_ns - std::exchange(process.cpu_ns, cpu_ns);
    const bool has_ended = has_exited(process.pidfd);
    if (process.is_waiting) {
        charge_parent(process.plan, used_ns);
    }
    probed_process counted{};
    if (!process.has_account() || process.is_waiting ||
        bpf_map_lookup_elem(settings_.map, &process.plan.pid, &counted) != 0) {
        return !has_ended;
    }
    const auto costs = costs_by_call(process.plan, uprobes_.costs());
    double cost_ns = 0;
    for (size_t call = 0; call < HEAP_CALLS; ++call) {
        cost_ns += costs[call] * static_cast<double>(counted.hits[call] - process.state.hits[call]);
        process.state.hits[call] = counted.hits[call];
    }
    if (has_ended) {
        charge_parent(process.plan, static_cast<uint64_t>(cost_ns));
        return false;
    }
    ProbeBudget::Account& account = process.account;
    const auto childrens_ns = static_cast<double>(std::exchange(process.childrens_ns, 0));
    account.cpu_ns = static_cast<double>(used_ns) + childrens_ns;
    account.cost_ns = std::min(cost_ns + childrens_ns, account.cpu_ns);
    // A collector's frees include those of any object with a finalizer, of unknown number.
    account.price_of_following = process.plan.allocators.empty()
                                     ? 1
                                     : (costs[CALL_RETURN] + costs[CALL_FREE]) / costs[CALL_MALLOC];
    cost_ns_ += account.cost_ns;
    return true;
}

void ProbedProcesses::remove(Process& process) {
    for (auto& [key, links] : process.links) {
        uprobes_.detach(links);
    }
    bpf_map_delete_elem(settings_.map, &process.plan.pid);
}

void ProbedProcesses::look(uint64_t now) {
    const bool is_detaching = uprobes_.is_detaching();
    if (now < next_look_ns()) {
        return;
    }
    std::vector<ProbeBudget::Account*> accounts;
    for (auto next = processes_.begin(); next != processes_.end();) {
        Process& process = next->second;
        if (!read_costs(process)) {
            remove(process);
            next = processes_.erase(next);
            continue;
        }
        if (!process.is_waiting && process.has_account()) {
            accounts.push_back(&process.account);
        }
        ++next;
    }
    budget_.adjust(accounts, now - looked_ns_, !is_detaching);
    for (auto& [pid, process] : processes_) {
        if (process.is_waiting) {
            start(process, now);
        } else if (process.has_account() && process.account.stage != process.applied) {
            set_probes(process);
        }
        if (process.is_waiting || !process.has_account()) {
            continue;
        }
        if (process.applied == STAGE_ENTRIES) {
            add_remark(remarks_, "frees_not_followed",
                       fmt::format("to keep the probes' cost under {}% of the targets' CPU, frees "
                                   "and mappings were not followed for a time: `live` lacks the "
                                   "blocks of then and before; raise --max-overhead, {}",
                                   settings_.most_percent, kUsePreload));
        } else if (process.applied == STAGE_PAUSED) {
            add_remark(
                remarks_, "probed_in_bursts",
                fmt::format(
                    "to keep the probes' cost under {}% of the targets' CPU, allocations were seen "
                    "only in "
                    "brief bursts and scaled by CPU time: totals can be off many times over, and "
                    "what follows the last burst is missing; raise --max-overhead, {}",
                    settings_.most_percent, kUsePreload));
        }
    }
    if (now > checked_ns_ + kSecond) {
        checked_ns_ = now;
        check_first_threads();
    }
    // A burst begins when its probes are there.
    looked_ns_ = now_ns();
}

uint64_t ProbedProcesses::next_look_ns() const {
    return processes_.empty() || is_stopped_ ? kForever : looked_ns_ + ProbeBudget::kLookNs;
}

bool ProbedProcesses::sees_frees_since(uint32_t pid, uint64_t kind, uint64_t time_ns) const {
    const auto found = processes_.find(pid);
    if (found == processes_.end()) {
        return true;
    }
    const Process& process = found->second;
    return kind == NOTE_COLLECTED_BLOCK
               ? process.applied == STAGE_FOLLOWING && time_ns >= process.applied_ns
               : is_followed_in(process.state.stage) && time_ns >= process.staged_ns;
}

double ProbedProcesses::scale_of(uint32_t pid, uint64_t kind) const {
    const auto found = processes_.find(pid);
    const bool is_probed =
        found != processes_.end() &&
        (kind == NOTE_COLLECTED_BLOCK || found->second.state.stage != STAGE_SAMPLER);
    return is_probed ? found->second.account.scale : 1;
}

}  // namespace erecord
