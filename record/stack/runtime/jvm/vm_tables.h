#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "format/base/byte_reader.h"
#include "format/elf/elf_view.h"
#include "record/stack/runtime/target_memory.h"

namespace erecord::jvm {

// A member of one of HotSpot's classes.
struct Field {
    // For a static one, its address.
    uint64_t offset = 0;
    // 0 where this version lacks it.
    uint8_t bytes = 0;

    explicit operator bool() const { return bytes != 0; }
    // 0 where the object is too short.
    uint64_t in(std::string_view object) const {
        return ecap::ByteReader(object, offset).sized(bytes);
    }
    int64_t signed_in(std::string_view object) const {
        const unsigned spare_bits = (64 - 8 * bytes) % 64;
        return static_cast<int64_t>(in(object) << spare_bits) >> spare_bits;
    }
};

// The link-time addresses of the variables that describe the tables, by name.
using TableExports = std::map<std::string, uint64_t, std::less<>>;

// Empty unless the file has them all.
std::optional<TableExports> find_table_exports(const ecap::ElfView& elf);

// What HotSpot publishes of its own classes, for debuggers. It is filled in as the library starts.
struct VmTables {
    // By "Class::member".
    std::map<std::string, Field, std::less<>> fields;
    std::map<std::string, uint64_t, std::less<>> sizes;
    std::map<std::string, uint32_t, std::less<>> constants;

    // As much as makes sense.
    static VmTables read(TargetMemory& memory, const TableExports& exports, uint64_t load_bias);
};

}  // namespace erecord::jvm
