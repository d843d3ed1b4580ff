#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "format/elf/elf_view.h"
#include "record/stack/unwind/arch.h"
#include "record/stack/unwind/rule.h"

namespace erecord {

// A file's .sframe, of version 1, 2 or 3. It points into the file's bytes.
class Sframe {
public:
    Sframe(const ecap::ElfView& file, const Arch& arch);

    std::optional<Row> row_at(uint64_t address) const;

private:
    struct Function {
        uint64_t start = 0;
        uint32_t size = 0;
        uint32_t row_count = 0;
        uint8_t info = 0;
        std::string_view rows;
    };

    Function function(size_t index) const;
    Rule to_rule(uint8_t info, std::string_view offsets) const;

    const Arch& arch_;
    uint64_t address_ = 0;
    uint8_t version_ = 0;
    uint8_t flags_ = 0;
    int8_t fixed_return_offset_ = 0;
    // Where `functions_` lies in the section.
    uint64_t functions_offset_ = 0;
    uint32_t function_count_ = 0;
    std::string_view functions_;
    std::string_view rows_;
};

}  // namespace erecord
