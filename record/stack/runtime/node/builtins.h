#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "format/elf/elf_view.h"

namespace erecord::node {

// A piece of the machine code that V8 ships in its file.
struct Builtin {
    enum class Role : uint8_t {
        kPlain,
        // Its frames are those of interpreted functions.
        kInterpreter,
        // It runs in the frame of a baseline function that is returning.
        kBaselineExit,
        // It runs one bytecode, for the interpreted frame that calls it.
        kHandler,
        // It calls out while it takes its caller's frame apart.
        kDeoptimizer,
        // It calls C++ without a frame of its own.
        kFramelessCall,
    };

    std::string name;
    Role role = Role::kPlain;
    // Of a handler.
    uint8_t opcode = 0;
};

// How many bytes each bytecode takes with its operands.
class BytecodeSizes {
public:
    explicit BytecodeSizes(std::string table = {}) : table_(std::move(table)) {}

    // Of the one that `code` opens with, and of its prefix. 0 where that is none.
    size_t of_first(std::string_view code) const;
    // Whether the one that `code` opens with is that, with or without a prefix.
    static bool opens_with(std::string_view code, uint8_t opcode);

private:
    // A row for each width of operands.
    std::string table_;
};

struct BuiltinTables {
    // By their numbers.
    std::vector<Builtin> builtins;
    BytecodeSizes sizes;
};

// By what the tables hold, as stripped files export neither.
std::optional<BuiltinTables> read_builtin_tables(const ecap::ElfView& elf);

}  // namespace erecord::node
