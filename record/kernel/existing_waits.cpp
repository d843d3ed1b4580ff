#include "record/kernel/existing_waits.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "record/clock.h"
#include "record/ending.h"
#include "record/kernel/skeleton.h"
#include "record/process/procfs.h"

namespace erecord {
namespace {

bool for_each_sleeper(const BpfPrograms& programs, const std::function<void(sleeper&)>& visit) {
    const ecap::UniqueFd listing(
        bpf_iter_create(bpf_link__fd(programs.object().links.list_sleepers)));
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

}  // namespace

bool open_existing_waits(const BpfPrograms& programs, uint32_t period,
                         const std::function<bool(uint32_t pid)>& is_target, SampleSink& sink) {
    const int waiters = bpf_map__fd(programs.object().maps.waiters);
    std::map<uint32_t, std::pair<sample_header, uint64_t>> opened;
    bool is_whole = true;
    is_whole &= for_each_sleeper(programs, [&](sleeper& thread) {
        if (!is_target(thread.header.pid)) {
            return;
        }
        waiter entry{.wait = {.key = {.tid = thread.header.tid, .kind = COUNT_WAIT},
                              .since_ns = thread.header.time_ns = now_ns(),
                              .period = period,
                              .weight = 1}};
        entry.wait.key.stack_id = thread.header.stack_id =
            mix(thread.header.tid, entry.wait.since_ns);
        std::memcpy(entry.wait.key.thread_name, thread.header.thread_name, COMM_BYTES);
        entry.wait.seal = seal_of(&entry.wait);
        if (bpf_map_update_elem(waiters, &thread.waiter_key, &entry, BPF_NOEXIST) == 0) {
            opened[thread.waiter_key] = {thread.header, entry.wait.seal};
        } else if (errno != EEXIST) {
            is_whole = false;
        }
    });
    const auto is_still_open = [waiters](uint32_t key, uint64_t seal) {
        waiter entry{};
        return bpf_map_lookup_elem(waiters, &key, &entry) == 0 && entry.wait.weight != 0 &&
               entry.wait.seal == seal;
    };
    // A thread may have woken before its entry was in place, so only a second look proves the wait.
    is_whole &= for_each_sleeper(programs, [&](sleeper& thread) {
        const auto entry = opened.find(thread.waiter_key);
        if (entry == opened.end()) {
            return;
        }
        const std::string stack = read_stack(thread);
        if (is_still_open(entry->first, entry->second.second)) {
            sample_header& header = entry->second.first;
            header.kernel_frames = thread.header.kernel_frames;
            sink.on_sample({.header = &header,
                            .kernel_frames = {thread.kernel_frames, header.kernel_frames},
                            .copy = &thread.copy,
                            .stack = std::as_bytes(std::span(stack))});
            opened.erase(entry);
        }
    });
    for (auto& [key, entry] : opened) {
        auto& [header, seal] = entry;
        if (is_still_open(key, seal)) {
            bpf_map_delete_elem(waiters, &key);
        }
        header.type = RECORD_WALKED;
        header.kernel_frames = 0;
        header.ending = static_cast<uint8_t>(Ending::kStackNotCopied);
        sink.on_sample({&header});
    }
    return is_whole;
}

}  // namespace erecord
