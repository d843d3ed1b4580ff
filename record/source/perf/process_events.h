#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "record/model/event_source.h"
#include "record/model/process_event.h"
#include "record/model/process_facts.h"
#include "record/source/perf/locked_memory.h"
#include "record/source/perf/nap_schedule.h"
#include "record/source/perf/perf_events.h"
#include "record/system/poller.h"

namespace erecord {

// A doorbell takes a page on each CPU, and lets the recorder nap at no cost to others. Only BPF can
// end a nap for a target's exec, so without it they are brief.
enum class Waking { kByEachRecord, kByDoorbell, kByDoorbellSoon };

// Forks, execs, exits and new code, from every CPU in the order that they happened.
class ProcessEvents final : public ProcessFeed {
public:
    // `tids` is {kEveryTask}, or the threads to follow along with their descendants.
    ProcessEvents(std::vector<int> tids, LockedMemory& memory, Poller& poller,
                  Waking waking = Waking::kByEachRecord);
    // For each CPU.
    static size_t wanted_buffer_bytes(const std::vector<int>& tids);

    // Any that is new was still offline at `last_look_ns`.
    void watch(const std::vector<int>& online_cpus, uint64_t last_look_ns = 0);
    // Also follows these, if it follows threads. A record may then come twice.
    void follow(const std::vector<Sighting>& processes);
    // Null for a CPU that is not watched.
    const PerfBuffer* buffer_of(int cpu) const;

    std::vector<ProcessEvent> take() override;
    uint64_t horizon_ns() const override { return horizon_ns_; }

    // When to `take` again, at the latest.
    uint64_t next_look_ns() const;
    NapSchedule& naps() { return naps_; }
    uint64_t throttles() const { return throttles_; }
    const std::vector<int>& tids() const { return tids_; }
    Waking waking() const { return waking_; }
    // Of all that it follows.
    uint64_t ended_threads() const { return ended_threads_; }
    bool has_had_gap() const { return has_had_gap_; }

private:
    struct Watched {
        std::unique_ptr<PerfBuffer> buffer;
        uint64_t whole_until_ns = 0;
        // Null where `buffer` wakes the recorder itself.
        std::unique_ptr<PerfBuffer> doorbell;
        // Its CPU is offline, so it is read only once more.
        bool has_ended = false;
    };

    std::unique_ptr<PerfBuffer> open_doorbell(int cpu) const;
    void rearm_doorbells();
    void note_gap(uint64_t since_ns);

    std::vector<int> tids_;
    LockedMemory& memory_;
    Poller& poller_;
    Waking waking_;
    bool are_doorbells_armed_ = true;
    // A CPU has no buffer, so events are missed all the time.
    bool is_blind_ = false;
    std::map<int, Watched> watched_;
    std::vector<ProcessEvent> pending_;
    uint64_t horizon_ns_ = 0;
    NapSchedule naps_;
    uint64_t throttles_ = 0;
    uint64_t ended_threads_ = 0;
    bool has_had_gap_ = false;
};

}  // namespace erecord
