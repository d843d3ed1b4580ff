#include "record/source/perf/perf_events.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <atomic>
#include <cstring>
#include <ctime>

#include "format/base/error.h"
#include "record/system/clock.h"
#include "record/system/files.h"
#include "record/system/shortage_watch.h"

namespace erecord {

size_t page_bytes() {
    return ::getpagesize();
}

perf_event_attr software_event(perf_sw_ids kind) {
    perf_event_attr attributes{};
    attributes.size = sizeof(attributes);
    attributes.type = PERF_TYPE_SOFTWARE;
    attributes.config = kind;
    attributes.sample_type = PERF_SAMPLE_TIME;
    attributes.sample_id_all = 1;
    attributes.use_clockid = 1;
    attributes.clockid = CLOCK_MONOTONIC;
    return attributes;
}

perf_event_attr tick_event(uint64_t period_ns) {
    perf_event_attr attributes = software_event(PERF_COUNT_SW_CPU_CLOCK);
    attributes.sample_period = period_ns;
    attributes.disabled = 1;
    attributes.exclude_idle = 1;
    return attributes;
}

bool is_lack_of_event(int error) {
    return error == ENOENT || error == EOPNOTSUPP || error == EINVAL || error == ENODEV;
}

ecap::UniqueFd open_perf_event(const perf_event_attr& attributes, int tid, int cpu,
                               unsigned long flags) {
    ecap::UniqueFd event(static_cast<int>(
        ::syscall(SYS_perf_event_open, &attributes, tid, cpu, -1, flags | PERF_FLAG_FD_CLOEXEC)));
    const int error = errno;
    const bool is_of_cpu =
        attributes.type != PERF_TYPE_SOFTWARE && attributes.type != PERF_TYPE_TRACEPOINT;
    if (event || error == ESRCH || error == ENODEV ||
        (error == ENOENT && is_of_cpu && flags == 0)) {
        return event;
    }
    note_shortage(error);
    const bool is_one_task = tid != kEveryTask && flags == 0;
    if (error == EMFILE && is_one_task) {
        const ecap::Error shortage =
            ecap::system_error("cannot open perf events for each thread and CPU", error);
        throw ecap::Error(shortage.what(),
                          fmt::format("{}, or {}", shortage.hint(), kCureForThreadEvents));
    }
    if (error == EACCES || error == EPERM) {
        // Debian's level 3 refuses even a process that holds CAP_PERFMON.
        const bool is_locked =
            to_number(read_file("/proc/sys/kernel/perf_event_paranoid").value_or("")) > 2;
        throw ecap::Error(
            is_one_task ? "no permission to sample this process"
                        : "no permission to sample whole CPUs",
            is_locked
                ? "run as root (sudo erecord ...); without root this kernel needs CAP_SYS_ADMIN, "
                  "or kernel.perf_event_paranoid set to 2"
                : "run as root (sudo erecord ...), or with the capabilities that `erecord --check` "
                  "lists");
    }
    if (error == ENOENT && (flags & PERF_FLAG_PID_CGROUP)) {
        throw ecap::Error("perf events cannot follow this cgroup: it has no perf_event controller",
                          "use the BPF backend, as root, or name the processes with -p");
    }
    throw ecap::system_error(fmt::format("cannot open a perf event on CPU {}", cpu), error,
                             "`erecord --check` tells what this kernel allows");
}

bool may_sample(int tid, int cpu) {
    try {
        return static_cast<bool>(open_perf_event(tick_event(kSecond), tid, cpu));
    } catch (const ecap::Error&) {
        return false;
    }
}

std::unique_ptr<PerfBuffer> PerfBuffer::map(ecap::UniqueFd first_event, size_t bytes) {
    std::unique_ptr<PerfBuffer> buffer(new PerfBuffer(bytes));
    const int event = buffer->events_.emplace_back(std::move(first_event)).get();
    void* memory =
        ::mmap(nullptr, page_bytes() + bytes, PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);
    if (memory == MAP_FAILED && errno == EPERM) {
        return nullptr;
    }
    if (memory == MAP_FAILED) {
        throw ecap::system_error("cannot map a perf buffer", errno);
    }
    buffer->page_ = static_cast<perf_event_mmap_page*>(memory);
    return buffer;
}

PerfBuffer::~PerfBuffer() {
    if (page_) {
        ::munmap(page_, page_bytes() + bytes_);
    }
}

void PerfBuffer::redirect(int event) const {
    if (::ioctl(event, PERF_EVENT_IOC_SET_OUTPUT, fd()) != 0) {
        throw ecap::system_error("cannot share a perf buffer", errno);
    }
}

void PerfBuffer::add(ecap::UniqueFd event) {
    if (event) {
        redirect(event.get());
        events_.push_back(std::move(event));
    }
}

bool PerfBuffer::is_empty() const {
    return head() == page_->data_tail;
}

perf_event_header PerfBuffer::header_at(uint64_t position) const {
    perf_event_header header{};
    std::memcpy(&header, reinterpret_cast<const char*>(page_) + page_bytes() + position % bytes_,
                sizeof(header));
    return header;
}

std::string_view PerfBuffer::body_at(uint64_t position, size_t record_bytes,
                                     std::string& unwrapped) const {
    const std::string_view data(reinterpret_cast<const char*>(page_) + page_bytes(), bytes_);
    std::string_view record = data.substr(position % bytes_, record_bytes);
    if (record.size() < record_bytes) {
        record = unwrapped.assign(record).append(data.substr(0, record_bytes - record.size()));
    }
    return record.substr(sizeof(perf_event_header));
}

std::optional<PerfBuffer::Record> PerfBuffer::record_at(uint64_t position, uint64_t head) {
    if (position >= head) {
        return std::nullopt;
    }
    const perf_event_header header = header_at(position);
    if (header.size < sizeof(header)) {
        // No later record can be found.
        std::atomic_ref(page_->data_tail).store(head);
        return std::nullopt;
    }
    return Record{header, body_at(position, header.size, unwrapped_)};
}

uint64_t PerfBuffer::head() const {
    return std::atomic_ref(page_->data_head).load();
}

size_t PerfBuffer::pop(const Record& front) {
    const uint64_t tail = page_->data_tail;
    std::atomic_ref(page_->data_tail).store(tail + front.header.size);
    return head() - tail;
}

size_t PerfBuffer::drain(const Handler& handler) {
    const uint64_t start = page_->data_tail;
    const uint64_t end = head();
    if (end == start) {
        return 0;
    }
    for (uint64_t tail = start; const auto record = record_at(tail, end);) {
        handler(record->header, record->body);
        tail += record->header.size;
    }
    std::atomic_ref(page_->data_tail).store(end);
    return head() - start;
}

std::string_view PerfBuffer::peek_at_last(uint32_t type, std::string& unwrapped) const {
    uint64_t position = std::atomic_ref(page_->data_tail).load();
    const uint64_t end = head();
    uint64_t last = 0;
    size_t last_bytes = 0;
    while (position < end) {
        const perf_event_header header = header_at(position);
        // What has been drained meanwhile may be overwritten.
        if (header.size < sizeof(header) || header.size % sizeof(header) != 0) {
            return {};
        }
        if (header.type == type) {
            last = position;
            last_bytes = header.size;
        }
        position += header.size;
    }
    return last_bytes != 0 ? body_at(last, last_bytes, unwrapped) : std::string_view();
}

}  // namespace erecord
