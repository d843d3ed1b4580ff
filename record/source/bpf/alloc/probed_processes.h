#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "record/model/heap_prober.h"
#include "record/source/bpf/alloc/probe_budget.h"
#include "record/source/bpf/alloc/uprobes.h"

namespace erecord {

// HeapRemarks by their reasons.
using HeapRemarks = std::multimap<std::string, std::string>;
void add_remark(HeapRemarks& remarks, const std::string& reason, const std::string& text);

// The probes that each process has, as its plan and the budget say.
class ProbedProcesses {
public:
    struct Settings {
        uint64_t interval_bytes = 0;
        double most_percent = 0;
        size_t most_processes = 0;
        // The descriptor of BPF's `probed`.
        int map = -1;
    };

    // The references must outlive it.
    ProbedProcesses(const Settings& settings, Uprobes& uprobes, HeapRemarks& remarks)
        : settings_(settings),
          uprobes_(uprobes),
          remarks_(remarks),
          budget_(settings.most_percent) {}

    // Throws Error where probes cannot be set at all.
    void plan(const ProbePlan& plan);
    // Does what is due.
    void look(uint64_t now_ns);
    uint64_t next_look_ns() const;
    // It sets no more.
    void stop() { is_stopped_ = true; }

    // Here and below, the kind is NOTE_COLLECTED_BLOCK or any other.
    bool sees_frees_since(uint32_t pid, uint64_t kind, uint64_t time_ns) const;
    // What one of its samples counts as.
    double scale_of(uint32_t pid, uint64_t kind) const;
    // Those that were followed, and no longer are.
    std::vector<std::pair<uint32_t, heap_note_kind>> take_unfollowed() {
        return std::exchange(unfollowed_, {});
    }

    uint64_t cost_ns() const { return static_cast<uint64_t>(cost_ns_); }
    // What probes on an allocator cost here. Empty until there are any.
    const std::string& price() const { return price_; }

private:
    enum Part { kReleases, kEntries, kSampler, kCollectedReleases, kCollectedEntries };
    // A device, an inode, and which of that file's probes.
    using LinkKey = std::tuple<Part, uint64_t, uint64_t>;
    struct Process {
        ProbePlan plan;
        // It stays this process's when the pid is another's.
        ecap::UniqueFd pidfd;
        std::map<LinkKey, ProbeLinks> links;
        probed_process state{};
        ProbeBudget::Account account;
        // That of the account, when its probes were last set.
        probe_stage applied = STAGE_PAUSED;
        // Since when `state.stage` and that have held.
        uint64_t staged_ns = 0;
        uint64_t applied_ns = 0;
        // What its children spent among its breakpoints, since the last look.
        uint64_t childrens_ns = 0;
        uint64_t cpu_ns = 0;
        bool is_waiting = true;
        // Its last program's probes must be gone first, or calls would count twice.
        bool has_executed = false;

        bool has_account() const { return !plan.allocators.empty() || plan.collector; }
    };

    bool is_foreseen(const ProbePlan& plan, bool needs_probes);
    bool has_sampler_everywhere(const ProbePlan& plan) const;
    std::vector<Probe> probes_of(const ProbedFile& file, Part part) const;
    void start(Process& process, uint64_t now_ns);
    void set_probes(Process& process);
    void set_stage(Process& process, probe_stage stage);
    void charge_parent(const ProbePlan& plan, uint64_t spent_ns);
    void check_first_threads();
    bool read_costs(Process& process);
    void remove(Process& process);
    void remark_on_failure(int error);

    Settings settings_;
    Uprobes& uprobes_;
    HeapRemarks& remarks_;
    ProbeBudget budget_;
    std::shared_ptr<const ProbedFile> commands_sampler_;
    ProbeLinks commands_links_;
    std::map<uint32_t, Process> processes_;
    std::vector<std::pair<uint32_t, heap_note_kind>> unfollowed_;
    uint32_t foreseen_pid_ = 0;
    uint64_t foreseen_serial_ = 0;
    uint64_t looked_ns_ = 0;
    uint64_t checked_ns_ = 0;
    uint64_t next_young_start_ns_ = 0;
    double cost_ns_ = 0;
    std::string price_;
    bool has_any_worked_ = false;
    bool is_stopped_ = false;
};

}  // namespace erecord
