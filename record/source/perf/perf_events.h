#pragma once

#include <linux/perf_event.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "format/base/unique_fd.h"

namespace erecord {

inline constexpr int kEveryTask = -1;

inline constexpr const char* kThrottledWarning =
    "the kernel throttled sampling, so fewer samples were taken than -F asks for; lower -F";

inline constexpr const char* kCureForThreadEvents =
    "record with CAP_PERFMON, which needs no descriptor for a thread";

size_t page_bytes();

// A software event whose records carry times on the recorder's clock.
perf_event_attr software_event(perf_sw_ids kind);
// The sampling timer, disabled.
perf_event_attr tick_event(uint64_t period_ns);

// Of perf_event_open.
bool is_lack_of_event(int error);
// Empty where the task has exited, the CPU has gone offline, or it lacks a hardware event that
// others have. Throws Error otherwise.
ecap::UniqueFd open_perf_event(const perf_event_attr& attributes, int tid, int cpu,
                               unsigned long flags = 0);
// Whether this process may open a timer that also ticks in the kernel's code.
bool may_sample(int tid, int cpu);

// The events of one CPU, and the buffer that they share.
class PerfBuffer {
public:
    using Handler = std::function<void(const perf_event_header&, std::string_view body)>;
    struct Record {
        perf_event_header header;
        std::string_view body;
    };

    // `bytes` is a power of two. Null where that much may not be locked. Throws Error otherwise.
    static std::unique_ptr<PerfBuffer> map(ecap::UniqueFd first_event, size_t bytes);
    PerfBuffer(const PerfBuffer&) = delete;
    PerfBuffer& operator=(const PerfBuffer&) = delete;
    ~PerfBuffer();

    int fd() const { return events_.front().get(); }
    const std::vector<ecap::UniqueFd>& events() const { return events_; }
    // Takes an event, if there is one.
    void add(ecap::UniqueFd event);
    // Sends an event's records here without owning it.
    void redirect(int event) const;
    size_t capacity() const { return bytes_; }
    bool is_empty() const;
    bool is_half_full() const { return head() - page_->data_tail > bytes_ / 2; }
    // Returns the most bytes that were waiting.
    size_t drain(const Handler& handler);

    // To drain it a record at a time. Where the kernel writes next.
    uint64_t head() const;
    // The oldest record, if it lies before `head`. It lasts until it is popped.
    std::optional<Record> front(uint64_t head) { return record_at(page_->data_tail, head); }
    // Returns the bytes that were waiting.
    size_t pop(const Record& front);

    // The body of the last record of a type that is waiting, or nothing. Another thread may call
    // this. It does not allocate if `unwrapped` has room for a record.
    std::string_view peek_at_last(uint32_t type, std::string& unwrapped) const;

private:
    explicit PerfBuffer(size_t bytes) : bytes_(bytes) {}

    std::optional<Record> record_at(uint64_t position, uint64_t head);
    perf_event_header header_at(uint64_t position) const;
    std::string_view body_at(uint64_t position, size_t record_bytes, std::string& unwrapped) const;

    std::vector<ecap::UniqueFd> events_;
    size_t bytes_;
    perf_event_mmap_page* page_ = nullptr;
    std::string unwrapped_;
};

}  // namespace erecord
