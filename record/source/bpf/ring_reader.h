#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

struct bpf_map;

namespace erecord {

// Reads a BPF ring. libbpf's reader maps it twice over, which counts twice as resident memory.
class RingReader {
public:
    // Returns whether to go on.
    using Handler = std::function<bool(std::span<const std::byte> record)>;

    // Throws Error.
    explicit RingReader(const bpf_map& ring);

    // Stops at the first record that is still being written. One that the handler throws on is
    // passed all the same.
    void consume(const Handler& handler);
    bool is_half_full() const;

private:
    std::span<const std::byte> record_at(uint64_t position, size_t bytes);

    size_t size_;
    std::shared_ptr<std::byte> consumer_page_;
    // The producer's page, and then the records.
    std::shared_ptr<std::byte> pages_;
    const std::byte* data_;
    uint64_t position_ = 0;
    std::vector<std::byte> unwrapped_;
};

}  // namespace erecord
