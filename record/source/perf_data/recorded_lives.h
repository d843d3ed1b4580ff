#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "record/model/event_source.h"
#include "record/model/mapping.h"
#include "record/model/process_event.h"

namespace erecord {

// The threads and processes that a perf.data tells of. There is no /proc to ask, so a process that
// it never saw begin is given an exec, after which all its mappings come as events.
class RecordedLives final : public ProcessFeed {
public:
    struct Life {
        int threads = 0;
        // None of these holds for a kernel thread.
        bool has_run_program = false;
        bool has_code = false;
        bool has_high_code = false;
    };

    // Times never go back.
    void advance_to(uint64_t time_ns);
    uint64_t now_ns() const { return now_ns_; }

    // With `was_there`, it ran before the recording, and has inherited nothing.
    void on_birth(uint32_t pid, uint32_t tid, uint32_t parent_pid, uint32_t parent_tid,
                  bool was_there);
    void on_name(uint32_t pid, uint32_t tid, std::string_view name, bool is_exec);
    void on_exit(uint32_t tid);
    void on_map(uint32_t pid, MappedRange range);
    void on_kernel_code(uint64_t start, uint64_t end);

    // Makes the thread known, if it is not. Null for what is no process, as the idle task.
    const Life* meet(uint32_t pid, uint32_t tid);
    // Of a thread that has been met, and good until the next record.
    std::string_view name_of(uint32_t tid) const;

    std::vector<ProcessEvent> take() override;
    uint64_t horizon_ns() const override { return pending_.empty() ? now_ns_ : 0; }

private:
    struct Thread {
        uint32_t pid = 0;
        std::string name;
        uint64_t exited_ns = 0;
    };
    struct Exit {
        uint32_t tid = 0;
        uint64_t time_ns = 0;
    };

    Life& life_of(uint32_t pid);
    void forget(uint32_t tid);

    uint64_t now_ns_ = 0;
    std::unordered_map<uint32_t, Life> lives_;
    std::unordered_map<uint32_t, Thread> threads_;
    std::deque<Exit> exits_;
    std::vector<ProcessEvent> pending_;
};

}  // namespace erecord
