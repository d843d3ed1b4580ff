#pragma once

#include <tsl/robin_map.h>

#include <deque>
#include <functional>
#include <memory>
#include <tuple>
#include <vector>

#include "record/model/mapping.h"
#include "record/model/process_event.h"
#include "record/model/process_facts.h"
#include "record/process/binary_cache.h"
#include "record/process/host.h"
#include "record/process/process.h"
#include "record/system/name_pattern.h"

namespace erecord {

// What the next stage must hear at once, while the files and processes are there to ask.
class ProcessObserver {
public:
    virtual ~ProcessObserver() = default;
    virtual void on_fork(const Process& parent, Process& child) = 0;
    // The process now maps this, by an event or in a snapshot.
    virtual void on_mapping(Process& process, const Mapping& mapping) = 0;
    virtual void on_code_replaced(Process& process) = 0;
    // Its samples have all been seen, and its mappings are about to go.
    virtual void on_end(Process& process) = 0;
    // Of kKernelCode or kGap.
    virtual void on_kernel_change(const ProcessEvent& event) = 0;
};

// The lives and mappings of the targets.
class ProcessTable {
public:
    struct Settings {
        // Whether a process that descends from no target is one. Unset means never.
        std::function<bool(uint32_t pid)> is_target;
        bool keeps_arguments = false;
        // A process that takes such a name becomes a target. May be null.
        const NamePattern* name = nullptr;
    };

    ProcessTable(Settings settings, Host& host, BinaryCache& binaries, ProcessObserver& observer);

    // Events must come in the order of their times.
    void apply(const ProcessEvent& event);

    // The program that ran as `pid` at that time, or null.
    const std::shared_ptr<Process>& find(uint32_t pid, uint64_t time_ns) const;
    // Begins to follow a process that no event announced. Its mappings await `refresh`.
    std::shared_ptr<Process> add(Sighting target, uint64_t began_ns);
    // Takes a snapshot, if the process needs that. Events have been applied up to `known_ns`.
    void refresh(const std::shared_ptr<Process>& process, uint64_t known_ns);

    // Says that every sample up to this time has been unwound.
    void release_mappings_before(uint64_t time_ns);
    // Says that nothing more will be asked about earlier times. Returns how many processes went.
    size_t forget_before(uint64_t time_ns);
    // Ends the processes whose exit went unnoticed.
    void sweep(uint64_t now_ns);
    // Those that are surely targets, and were not seen to end.
    std::vector<std::shared_ptr<Process>> live_processes() const;
    std::vector<Sighting> live_targets() const;
    uint64_t lives_begun() const { return last_serial_; }
    // Those that became targets by renaming themselves, and so may have children already.
    uint64_t renamed_targets() const { return renamed_targets_; }

private:
    std::shared_ptr<Process> follow(uint32_t pid, uint64_t time_ns);
    std::shared_ptr<Process> begin(uint32_t pid, uint64_t time_ns);
    void end(const std::shared_ptr<Process>& process, uint64_t time_ns);
    void on_fork(const ProcessEvent& event);
    void on_exec(const ProcessEvent& event);
    void on_rename(const ProcessEvent& event);
    bool names_a_target(const ProcessEvent& event) const;
    void on_map(const ProcessEvent& event);
    void on_thread(const ProcessEvent& event);
    void on_gap(const ProcessEvent& event);
    void take_in(const std::shared_ptr<Process>& process, const Snapshot& snapshot,
                 uint64_t known_ns);
    bool disown(const std::shared_ptr<Process>& process, uint64_t time_ns, uint64_t start,
                uint64_t end);
    void disown_heirs(const Process& process, uint64_t time_ns, uint64_t start, uint64_t end);
    Mapping to_mapping(Process& process, const MappedRange& range, uint64_t mapped_ns);
    void note_change(const std::shared_ptr<Process>& process, bool has_code_ended);
    void hold_root(Process& process);
    void read_command_line(Process& process);
    void forget_past_code(uint64_t time_ns, bool are_counts_drained);

    Settings settings_;
    Host& host_;
    BinaryCache& binaries_;
    ProcessObserver& observer_;
    uint64_t last_serial_ = 0;
    uint64_t renamed_targets_ = 0;
    // Oldest first.
    tsl::robin_map<uint32_t, std::vector<std::shared_ptr<Process>>> by_pid_;
    std::deque<std::shared_ptr<Process>> ended_;
    std::deque<std::shared_ptr<Process>> released_;
    std::vector<std::weak_ptr<Process>> with_past_code_;
    // Events before this may be missing.
    uint64_t gap_end_ns_ = 0;
    // When each pid last mapped code, target or not. One that is taken up late has missed that.
    tsl::robin_map<uint32_t, uint64_t> last_mapped_ns_;
};

}  // namespace erecord
