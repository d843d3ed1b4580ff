#pragma once

#include <optional>
#include <vector>

#include "record/model/event_source.h"
#include "record/model/placed_event.h"
#include "record/model/raw_event.h"
#include "record/process/binary_cache.h"
#include "record/process/host.h"
#include "record/process/process_table.h"
#include "record/process/thread_names.h"

namespace erecord {

// The process stage: finds the program that an event happened in, as it was at that moment.
class Placer {
public:
    struct Settings {
        ProcessTable::Settings table;
        // The processes that were named as targets.
        std::vector<uint32_t> pids;
        // They are a command that is still to be run.
        bool awaits_exec = false;
        // Otherwise the names of threads are followed here.
        bool source_names_threads = true;
    };

    // `start_ns` is when the recording began. The references must outlive it.
    Placer(const Settings& settings, Host& host, ProcessFeed& feed, BinaryCache& binaries,
           ProcessObserver& observer, uint64_t start_ns);

    // Before the first event.
    void take_up_targets();
    // Follows these running processes too. Says whether any was new.
    bool take_up(const std::vector<Sighting>& targets);

    bool is_of_target(const RawEvent& raw);
    PlacedEvent place(const RawEvent& raw);

    // Applies the news of processes, if it does not reach that far yet.
    void catch_up_to(uint64_t time_ns) {
        if (time_ns > feed_.horizon_ns()) {
            catch_up();
        }
    }

    // Around each handing over of the events that were waiting.
    void begin_drain();
    void end_drain();
    // Forgets what ended before the period began. Returns how many processes that were.
    size_t end_period(uint64_t period_start_ns, uint64_t period_end_ns);

    // How often events were missed.
    uint64_t gaps() const { return gaps_; }
    const ProcessTable& processes() const { return processes_; }

private:
    void catch_up();
    void refresh_names(const RawEvent& raw);
    void find_process(PlacedEvent& event);
    void read_title(Process& process);

    Settings settings_;
    Host& host_;
    ProcessFeed& feed_;
    BinaryCache& binaries_;
    ProcessTable processes_;
    std::optional<ThreadNames> thread_names_;
    uint64_t start_ns_;
    uint64_t last_sweep_ns_;
    uint64_t drain_began_ns_ = 0;
    uint64_t gaps_ = 0;
};

}  // namespace erecord
