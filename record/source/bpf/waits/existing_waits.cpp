#include "record/source/bpf/waits/existing_waits.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <utility>

#include "bpf/event/waits/wait_wire.h"
#include "format/base/mix.h"
#include "format/base/unique_fd.h"
#include "record/model/ending.h"
#include "record/model/raw_event.h"
#include "record/model/stack_copy.h"
#include "record/source/bpf/ring_records.h"
#include "record/source/bpf/waits/waits.h"
#include "record/system/clock.h"
#include "record/system/proc/procfs.h"

namespace erecord {
namespace {

bool for_each_sleeper(int sleepers, const std::function<void(sleeper&)>& visit) {
    const ecap::UniqueFd listing(bpf_iter_create(sleepers));
    sleeper found{};
    size_t filled = 0;
    while (true) {
        const ssize_t got =
            ::read(listing.get(), reinterpret_cast<char*>(&found) + filled, sizeof(found) - filled);
        if (got == 0 || (got < 0 && errno != EAGAIN)) {
            return got == 0;
        }
        if (got > 0 && (filled += got) == sizeof(found)) {
            filled = 0;
            visit(found);
        }
    }
}

std::string read_stack(sleeper& thread) {
    const uint64_t sp = thread.copy.registers[DWARF_SP];
    const uint64_t used = std::min(thread.main_stack_end - sp, thread.thread_stack_end - sp);
    thread.copy.address = sp;
    thread.copy.has_all_registers = thread.copy.pc_is_exact = 1;
    return read_process_memory(thread.header.tid, sp,
                               used <= MAX_COPY_PAGES * PAGE_BYTES ? used : BLIND_COPY_BYTES);
}

bool is_still_open(int waiters, uint32_t key, uint64_t seal) {
    waiter entry{};
    return bpf_map_lookup_elem(waiters, &key, &entry) == 0 && entry.wait.weight != 0 &&
           entry.wait.seal == seal;
}

// False where the thread has run since, so that its stack may be another wait's.
bool define_stack(sleeper& thread, const sample_header& header, int waiters, uint64_t seal,
                  EventSink& sink) {
    const std::string stack = read_stack(thread);
    if (!is_still_open(waiters, thread.waiter_key, seal)) {
        return false;
    }
    const StackCopy copy = to_copy(thread.copy, std::as_bytes(std::span(stack)));
    RawEvent event = to_event(header, kWaitsMaker.type);
    event.stack.kernel_frames = as_words(thread.kernel_frames, thread.header.kernel_frames);
    event.stack.copy = &copy;
    sink.on_event(event);
    return true;
}

}  // namespace

bool open_existing_waits(int sleepers, int waiters, uint32_t period,
                         const std::function<bool(uint32_t pid)>& is_target, EventSink& sink) {
    std::map<uint32_t, std::pair<sample_header, uint64_t>> opened;
    bool is_whole = true;
    is_whole &= for_each_sleeper(sleepers, [&](sleeper& thread) {
        if (!is_target(thread.header.pid)) {
            return;
        }
        waiter entry{
            .wait = {.key = {.thread = {.tid = thread.header.tid, .event = thread.header.event},
                             .lock = thread.lock},
                     .since_ns = thread.header.time_ns = now_ns(),
                     .period = period,
                     .weight = 1}};
        entry.wait.key.thread.stack_id = thread.header.stack_id =
            mix(thread.header.tid, entry.wait.since_ns);
        std::memcpy(entry.wait.key.thread.thread_name, thread.header.thread_name, COMM_BYTES);
        entry.wait.seal = seal_of(&entry.wait);
        if (bpf_map_update_elem(waiters, &thread.waiter_key, &entry, BPF_NOEXIST) == 0) {
            opened[thread.waiter_key] = {thread.header, entry.wait.seal};
        } else if (errno != EEXIST) {
            is_whole = false;
        }
    });
    // A thread may have woken before its entry was in place, so only a second look proves the wait.
    is_whole &= for_each_sleeper(sleepers, [&](sleeper& thread) {
        const auto entry = opened.find(thread.waiter_key);
        if (entry != opened.end() &&
            define_stack(thread, entry->second.first, waiters, entry->second.second, sink)) {
            opened.erase(entry);
        }
    });
    for (auto& [key, entry] : opened) {
        auto& [header, seal] = entry;
        if (is_still_open(waiters, key, seal)) {
            bpf_map_delete_elem(waiters, &key);
        }
        header.type = RECORD_WALKED;
        header.ending = static_cast<uint8_t>(Ending::kStackNotCopied);
        sink.on_event(to_event(header, kWaitsMaker.type));
    }
    return is_whole;
}

std::map<uint32_t, LateStack> take_late_stacks(int sleepers, int waiters,
                                               const std::map<uint32_t, uint64_t>& wanted,
                                               EventSink& sink) {
    std::map<uint32_t, LateStack> taken;
    for_each_sleeper(sleepers, [&](sleeper& thread) {
        const auto seal = wanted.find(thread.waiter_key);
        thread.header.time_ns = now_ns();
        thread.header.stack_id = mix(thread.header.tid, thread.header.time_ns);
        if (seal != wanted.end() &&
            define_stack(thread, thread.header, waiters, seal->second, sink)) {
            taken[thread.waiter_key] = {thread.header.stack_id, thread.lock};
        }
    });
    return taken;
}

}  // namespace erecord
