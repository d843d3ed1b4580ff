#include "record/stack/runtime/block_reader.h"

#include "format/base/byte_reader.h"

namespace erecord {

std::string_view BlockReader::from(uint64_t address) {
    const uint64_t start = address - address % kBlockBytes;
    Block& block = blocks_[start / kBlockBytes % blocks_.size()];
    if (block.address != start) {
        block.address = start;
        block.size = memory_.read(start, block.bytes.data(), kBlockBytes);
    }
    return ecap::slice({block.bytes.data(), block.size}, address - start);
}

std::optional<std::string> BlockReader::bytes(uint64_t address, size_t count) {
    std::string found;
    while (found.size() < count) {
        const std::string_view more = from(address + found.size());
        if (more.empty()) {
            return std::nullopt;
        }
        found += more.substr(0, count - found.size());
    }
    return found;
}

std::optional<uint64_t> BlockReader::number(uint64_t address, size_t bytes) {
    const std::optional<std::string> found = this->bytes(address, bytes);
    return found ? std::optional(ecap::ByteReader(*found).sized(bytes)) : std::nullopt;
}

std::optional<std::string> BlockReader::text(uint64_t address, size_t most) {
    std::string found;
    while (found.size() <= most) {
        const std::string_view more = from(address + found.size());
        const size_t end = more.find('\0');
        found += more.substr(0, end);
        if (more.empty() || end != more.npos) {
            return more.empty() || found.size() > most ? std::nullopt : std::optional(found);
        }
    }
    return std::nullopt;
}

}  // namespace erecord
