#include "record/source/perf/locked_memory.h"

#include <fmt/format.h>
#include <linux/capability.h>
#include <sys/resource.h>

#include <algorithm>
#include <bit>

#include "format/base/error.h"
#include "format/base/unique_fd.h"
#include "format/base/units.h"
#include "record/system/own_rights.h"

namespace erecord {
namespace {

constexpr size_t kSmallestBuffer = 16 << 10;
// What a sample holds besides its copy of the stack.
constexpr size_t kOtherFieldsBytes = 2 << 10;

size_t limit_bytes() {
    rlimit limit{};
    ::getrlimit(RLIMIT_MEMLOCK, &limit);
    return limit.rlim_cur;
}

bool is_exempt() {
    return holds_capability(CAP_IPC_LOCK) && own_user_namespace() == 0;
}

// Beyond its limit a process may lock what its user has left of kernel.perf_event_mlock_kb, and
// only trying tells how much that is.
size_t lockable_bytes(size_t wanted) {
    if (wanted <= limit_bytes() || is_exempt()) {
        return wanted;
    }
    perf_event_attr attributes = software_event(PERF_COUNT_SW_DUMMY);
    attributes.disabled = attributes.exclude_kernel = attributes.exclude_hv = 1;
    std::vector<std::unique_ptr<PerfBuffer>> held;
    size_t locked = 0;
    try {
        for (size_t bytes = std::bit_floor(wanted); bytes >= page_bytes() && locked < wanted;) {
            auto buffer = PerfBuffer::map(open_perf_event(attributes, ::getpid(), -1), bytes);
            locked += buffer ? page_bytes() + bytes : 0;
            bytes = buffer ? std::min(bytes, std::bit_ceil(wanted - std::min(locked, wanted)))
                           : bytes / 2;
            held.push_back(std::move(buffer));
        }
    } catch (const ecap::Error&) {
        // Another obstacle, which opening the real events will name.
        return wanted;
    }
    return locked;
}

}  // namespace

perf_event_attr fit_to_buffer(perf_event_attr attributes, size_t bytes) {
    attributes.wakeup_watermark = std::min<size_t>(attributes.wakeup_watermark, bytes / 4);
    attributes.sample_stack_user =
        std::min<size_t>(attributes.sample_stack_user, bytes / 2 - kOtherFieldsBytes);
    return attributes;
}

LockedMemory::LockedMemory(const std::vector<Buffers>& wanted) {
    const auto total_bytes = [&] {
        size_t total = 0;
        for (const auto& [count, bytes] : wanted) {
            total += count * (page_bytes() + std::min(bytes, largest_bytes_));
        }
        return total;
    };
    cure_ = fmt::format("raise it to {} (ulimit -l {}), or grant CAP_IPC_LOCK",
                        ecap::format_size(total_bytes()), total_bytes() >> 10);
    for (const size_t lockable = lockable_bytes(total_bytes()); total_bytes() > lockable;) {
        largest_bytes_ /= 2;
        if (largest_bytes_ < kSmallestBuffer) {
            throw ecap::Error(
                fmt::format("the limit on locked memory, {}, leaves no room for perf buffers",
                            ecap::format_size(limit_bytes())),
                cure_);
        }
    }
}

std::unique_ptr<PerfBuffer> LockedMemory::open_buffer(perf_event_attr attributes,
                                                      const std::vector<int>& tids, int cpu,
                                                      size_t bytes, unsigned long flags) {
    // A CPU that came online later, or another program of this user, may leave less than planned.
    for (size_t size = std::min(bytes, largest_bytes_); size >= kSmallestBuffer; size /= 2) {
        attributes = fit_to_buffer(attributes, size);
        auto tid = tids.begin();
        ecap::UniqueFd first;
        while (!first && tid != tids.end()) {
            first = open_perf_event(attributes, *tid++, cpu, flags);
        }
        if (!first) {
            return nullptr;
        }
        if (auto buffer = PerfBuffer::map(std::move(first), size)) {
            for (; tid != tids.end(); ++tid) {
                buffer->add(open_perf_event(attributes, *tid, cpu, flags));
            }
            has_shrunk_a_buffer_ |= size < bytes;
            return buffer;
        }
    }
    ++refusals_;
    return nullptr;
}

void LockedMemory::add_warnings(std::vector<std::string>& warnings) const {
    if (has_shrunk_a_buffer_) {
        warnings.push_back(
            "the limit on locked memory makes the perf buffers smaller, so samples may be lost or "
            "cut; " +
            cure_);
    }
    if (refusals_ != 0) {
        warnings.emplace_back(
            "the limit on locked memory leaves a CPU without a perf buffer, so what runs there is "
            "missed; raise it (ulimit -l), or grant CAP_IPC_LOCK");
    }
}

}  // namespace erecord
