#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "format/base/byte_reader.h"
#include "record/stack/runtime/block_reader.h"
#include "record/stack/runtime/target_memory.h"

// Reads of the process as it is now.
namespace erecord::dotnet {

// 0 past the end.
template <typename Value>
Value field(std::string_view bytes, uint64_t offset) {
    return ecap::ByteReader(bytes, offset).read<Value>();
}

// 0 where it cannot be read, and for a null `object`.
inline uint64_t pointer_in(TargetMemory& memory, uint64_t object, uint64_t offset) {
    return object != 0 ? memory.load<uint64_t>(object + offset).value_or(0) : 0;
}

// Up to a zero byte. Empty where none comes soon enough.
inline std::optional<std::string> text_at(TargetMemory& memory, uint64_t address) {
    constexpr size_t kMostBytes = 2048;
    return BlockReader(memory).text(address, kMostBytes);
}

// How many of `count` sorted keys are at most `key`. Empty where `key_at` could not read one.
template <typename KeyAt>
std::optional<uint32_t> count_keys_up_to(uint32_t count, uint32_t key, KeyAt key_at) {
    uint32_t low = 0;
    while (low < count) {
        const uint32_t middle = low + (count - low) / 2;
        const std::optional<uint32_t> found = key_at(middle);
        if (!found) {
            return std::nullopt;
        }
        if (*found <= key) {
            low = middle + 1;
        } else {
            count = middle;
        }
    }
    return low;
}

}  // namespace erecord::dotnet
