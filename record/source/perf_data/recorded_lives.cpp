#include "record/source/perf_data/recorded_lives.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "format/base/time_units.h"

namespace erecord {
namespace {

using Kind = ProcessEvent::Kind;

// A thread is still sampled after its exit is reported, while it gives back its memory.
constexpr uint64_t kTeardownNs = 5 * ecap::kSecond;
// The kernel's own limit. A task that has been reaped has -1.
constexpr uint32_t kPidLimit = 1 << 22;
constexpr size_t kLongestName = 64;

bool is_process(uint32_t pid) {
    return pid != 0 && pid < kPidLimit;
}

}  // namespace

void RecordedLives::advance_to(uint64_t time_ns) {
    now_ns_ = std::max(now_ns_, time_ns);
    for (; !exits_.empty() && exits_.front().time_ns + kTeardownNs < now_ns_; exits_.pop_front()) {
        const auto thread = threads_.find(exits_.front().tid);
        if (thread != threads_.end() && thread->second.exited_ns == exits_.front().time_ns) {
            forget(thread->first);
        }
    }
}

void RecordedLives::forget(uint32_t tid) {
    const auto thread = threads_.find(tid);
    if (thread == threads_.end()) {
        return;
    }
    const uint32_t pid = thread->second.pid;
    const auto life = lives_.find(pid);
    // The first thread's name is the process's, so it stays until the others have gone.
    if (life != lives_.end() && tid == pid && life->second.threads > 1) {
        exits_.push_back({tid, thread->second.exited_ns = now_ns_});
        return;
    }
    threads_.erase(thread);
    if (life != lives_.end() && --life->second.threads <= 0) {
        lives_.erase(life);
        pending_.push_back({.kind = Kind::kThreadEnd, .time_ns = now_ns_, .pid = pid, .tid = pid});
    }
}

RecordedLives::Life& RecordedLives::life_of(uint32_t pid) {
    const auto [life, is_new] = lives_.try_emplace(pid);
    if (is_new) {
        pending_.push_back({.kind = Kind::kExec, .time_ns = now_ns_, .pid = pid, .tid = pid});
    }
    return life->second;
}

const RecordedLives::Life* RecordedLives::meet(uint32_t pid, uint32_t tid) {
    auto thread = threads_.find(tid);
    if (thread == threads_.end() || thread->second.pid != pid) {
        forget(tid);
        // As perf calls them.
        threads_[tid] = {pid, pid == 0 ? "swapper" : fmt::format(":{}", static_cast<int32_t>(tid))};
        if (is_process(pid)) {
            ++life_of(pid).threads;
        }
    }
    return is_process(pid) ? &life_of(pid) : nullptr;
}

std::string_view RecordedLives::name_of(uint32_t tid) const {
    const auto thread = threads_.find(tid);
    return thread != threads_.end() ? thread->second.name : std::string_view();
}

void RecordedLives::on_birth(uint32_t pid, uint32_t tid, uint32_t parent_pid, uint32_t parent_tid,
                             bool was_there) {
    const Life* parent = was_there ? nullptr : meet(parent_pid, parent_tid);
    const std::string name(was_there ? "" : name_of(parent_tid));
    if (!was_there && pid == tid && pid != parent_pid && is_process(pid)) {
        // All that had this pid is over.
        if (lives_.contains(pid)) {
            std::erase_if(threads_, [pid](const auto& entry) { return entry.second.pid == pid; });
        }
        Life inherited = parent ? *parent : Life{};
        inherited.threads = 0;
        lives_[pid] = inherited;
        pending_.push_back({.kind = parent ? Kind::kFork : Kind::kExec,
                            .time_ns = now_ns_,
                            .pid = pid,
                            .parent_pid = parent_pid,
                            .tid = tid});
    }
    meet(pid, tid);
    if (!was_there) {
        threads_[tid] = {pid, name};
    }
}

void RecordedLives::on_name(uint32_t pid, uint32_t tid, std::string_view name, bool is_exec) {
    if (meet(pid, tid) && is_exec) {
        Life& life = life_of(pid);
        life = {.threads = life.threads, .has_run_program = true};
        pending_.push_back({.kind = Kind::kExec, .time_ns = now_ns_, .pid = pid, .tid = pid});
    }
    // An exec by another thread takes over the first one's id, after that one's exit.
    threads_[tid] = {pid, std::string(name.substr(0, kLongestName))};
}

void RecordedLives::on_exit(uint32_t tid) {
    if (const auto thread = threads_.find(tid); thread != threads_.end()) {
        exits_.push_back({tid, thread->second.exited_ns = now_ns_});
    }
}

void RecordedLives::on_map(uint32_t pid, MappedRange range) {
    if (!is_process(pid)) {
        return;
    }
    Life& life = life_of(pid);
    life.has_run_program = life.has_code = true;
    life.has_high_code |= range.start > UINT32_MAX;
    pending_.push_back({.kind = Kind::kMap,
                        .time_ns = now_ns_,
                        .pid = pid,
                        .tid = pid,
                        .range = std::move(range)});
}

void RecordedLives::on_kernel_code(uint64_t start, uint64_t end) {
    pending_.push_back({.kind = Kind::kKernelCode, .time_ns = now_ns_, .range = {start, end}});
}

std::vector<ProcessEvent> RecordedLives::take() {
    return std::exchange(pending_, {});
}

}  // namespace erecord
