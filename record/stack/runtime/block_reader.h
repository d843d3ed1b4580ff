#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "record/stack/runtime/target_memory.h"

namespace erecord {

// Reads a target in blocks, for a job that takes many small pieces from a few places. It shows each
// block as it was when first asked for, so it must not outlast that job.
class BlockReader {
public:
    explicit BlockReader(TargetMemory& memory) : memory_(memory) {}

    // Each is empty unless all of it can be read.
    std::optional<std::string> bytes(uint64_t address, size_t count);
    std::optional<uint64_t> number(uint64_t address, size_t bytes = sizeof(uint64_t));
    // Up to a zero byte, which must come within `most`.
    std::optional<std::string> text(uint64_t address, size_t most);

    // To the end of its block. It lasts until the next call.
    std::string_view from(uint64_t address);

private:
    static constexpr size_t kBlockBytes = 512;

    struct Block {
        uint64_t address = 1;
        size_t size = 0;
        // Left as it is, as most blocks are never used.
        std::array<char, kBlockBytes> bytes;
        Block() {}  // NOLINT(modernize-use-equals-default)
    };

    TargetMemory& memory_;
    std::array<Block, 16> blocks_;
};

}  // namespace erecord
