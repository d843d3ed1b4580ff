#include "record/source/bpf/ring_reader.h"

#include <bpf/libbpf.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>

#include "format/base/error.h"
#include "record/source/perf/perf_events.h"

namespace erecord {
namespace {

constexpr size_t kLineBytes = 64;
constexpr size_t kReadAheadBytes = 4096;

std::shared_ptr<std::byte> map_pages(const bpf_map& ring, size_t offset, size_t bytes, int access) {
    void* memory =
        ::mmap(nullptr, bytes, access, MAP_SHARED, bpf_map__fd(&ring), static_cast<off_t>(offset));
    if (memory == MAP_FAILED) {
        throw ecap::system_error("cannot map the BPF ring", errno,
                                 "choose a smaller one with --map-size ring=SIZE");
    }
    return {static_cast<std::byte*>(memory), [bytes](std::byte* start) { ::munmap(start, bytes); }};
}

template <typename Number>
std::atomic_ref<Number> shared_at(const std::byte* place) {
    return std::atomic_ref(*reinterpret_cast<Number*>(const_cast<std::byte*>(place)));
}

}  // namespace

RingReader::RingReader(const bpf_map& ring)
    : size_(bpf_map__max_entries(&ring)),
      consumer_page_(map_pages(ring, 0, page_bytes(), PROT_READ | PROT_WRITE)),
      pages_(map_pages(ring, page_bytes(), page_bytes() + size_, PROT_READ)),
      data_(pages_.get() + page_bytes()) {}

std::span<const std::byte> RingReader::record_at(uint64_t position, size_t bytes) {
    const size_t offset = position & (size_ - 1);
    if (offset + bytes <= size_) {
        return {data_ + offset, bytes};
    }
    unwrapped_.reserve(bytes);
    unwrapped_.assign(data_ + offset, data_ + size_);
    unwrapped_.insert(unwrapped_.end(), data_, data_ + (offset + bytes - size_));
    return unwrapped_;
}

bool RingReader::is_half_full() const {
    return shared_at<uint64_t>(pages_.get()).load(std::memory_order_acquire) - position_ >
           size_ / 2;
}

void RingReader::consume(const Handler& handler) {
    const auto produced = shared_at<uint64_t>(pages_.get());
    for (bool goes_on = true; goes_on && position_ < produced.load(std::memory_order_acquire);) {
        const uint32_t word =
            shared_at<uint32_t>(data_ + (position_ & (size_ - 1))).load(std::memory_order_acquire);
        if (word & BPF_RINGBUF_BUSY_BIT) {
            break;
        }
        const uint32_t bytes = word & ~BPF_RINGBUF_DISCARD_BIT;
        const uint64_t start = position_ + BPF_RINGBUF_HDR_SZ;
        position_ = (start + bytes + sizeof(uint64_t) - 1) & -sizeof(uint64_t);
        // Another CPU wrote the next record, and this one gives it the time to arrive.
        for (size_t ahead = 0; ahead < std::min<size_t>(bytes, kReadAheadBytes);
             ahead += kLineBytes) {
            __builtin_prefetch(data_ + ((position_ + ahead) & (size_ - 1)));
        }
        goes_on = (word & BPF_RINGBUF_DISCARD_BIT) || handler(record_at(start, bytes));
        shared_at<uint64_t>(consumer_page_.get()).store(position_, std::memory_order_release);
    }
}

}  // namespace erecord
