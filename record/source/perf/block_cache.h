#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>

namespace erecord {

// A system call costs ten times what a read in BPF does, and a walk's small reads lie close
// together. It must be cleared before its first use.
class BlockCache {
public:
    void clear() { held_ = {}; }

    // `read_directly` is as this: it gives as many bytes as can be read, from the start.
    uint64_t read(void* to, uint64_t bytes, uint64_t address, const auto& read_directly) {
        if (bytes > kBlockBytes) {
            return read_directly(to, bytes, address);
        }
        uint64_t got = 0;
        while (got < bytes) {
            const uint64_t offset = (address + got) % kBlockBytes;
            const char* block = find(address + got - offset, read_directly);
            if (!block) {
                break;
            }
            const uint64_t taken = std::min(bytes - got, kBlockBytes - offset);
            std::memcpy(static_cast<char*>(to) + got, block + offset, taken);
            got += taken;
        }
        return got;
    }

private:
    // It divides any page.
    static constexpr uint64_t kBlockBytes = 1024;
    static constexpr size_t kBlocks = 64;

    const char* find(uint64_t address, const auto& read_directly) {
        const size_t slot = (address * 0x9e3779b97f4a7c15 >> 32) % kBlocks;
        if (held_[slot] != address && address != 0) {
            const bool is_read = read_directly(blocks_[slot], kBlockBytes, address) == kBlockBytes;
            held_[slot] = is_read ? address : 0;
        }
        return held_[slot] == address && address != 0 ? blocks_[slot] : nullptr;
    }

    std::array<uint64_t, kBlocks> held_;
    char blocks_[kBlocks][kBlockBytes];
};

}  // namespace erecord
