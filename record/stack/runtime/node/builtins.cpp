#include "record/stack/runtime/node/builtins.h"

#include <algorithm>
#include <cstring>

#include "format/base/byte_reader.h"
#include "record/stack/runtime/elf_functions.h"

namespace erecord::node {
namespace {

using namespace std::string_view_literals;

// A row holds a name, a kind, and for a handler its bytecode and the width of its operands.
constexpr size_t kRowBytes = 24;
constexpr size_t kMostRows = 4096;
constexpr uint64_t kMostKinds = 16;
constexpr std::string_view kFirstBuiltin = "DeoptimizationEntry_Eager";
// The handlers' rows end the table, and take more than this.
constexpr size_t kHandlerRowsBytes = 8 << 10;

constexpr size_t kWidths = 3;
constexpr uint8_t kPrefixes = 4;
// The prefixes and the debugger's bytecodes come first in every version.
constexpr std::string_view kFirstSizes = "\1\1\1\1\1\2\3\4\5\5\6"sv;

struct Row {
    std::string_view name;
    uint64_t data = 0;

    bool is_handler() const {
        const uint64_t width = data >> 8;
        return (width == 1 || width == 2 || width == 4) && name.ends_with("Handler");
    }
};

std::optional<Row> read_row(const ecap::ElfView& elf, std::string_view section, size_t offset) {
    constexpr size_t kLongestName = 128;
    ecap::ByteReader reader(section, offset);
    const uint64_t name = reader.u64();
    const uint64_t kind = reader.u64();
    const uint64_t data = reader.u64();
    if (!reader.ok() || name == 0 || kind >= kMostKinds) {
        return std::nullopt;
    }
    const Row row{ecap::ByteReader(elf.loaded_at(name).substr(0, kLongestName)).c_string(), data};
    return !row.name.empty() && row.name[0] >= 'A' && row.name[0] <= 'Z' ? std::optional(row)
                                                                         : std::nullopt;
}

Builtin::Role role_of(const Row& row) {
    if (row.is_handler()) {
        return Builtin::Role::kHandler;
    }
    // Handlers may return to the second kind after an exception or a deoptimization.
    if (row.name.starts_with("InterpreterEntryTrampoline") ||
        row.name.starts_with("InterpreterEnterAt")) {
        return Builtin::Role::kInterpreter;
    }
    if (row.name == "DirectCEntry") {
        return Builtin::Role::kFramelessCall;
    }
    if (row.name == "BaselineLeaveFrame") {
        return Builtin::Role::kBaselineExit;
    }
    return row.name.starts_with("DeoptimizationEntry") ? Builtin::Role::kDeoptimizer
                                                       : Builtin::Role::kPlain;
}

// Empty unless the row at `offset` is a handler's.
std::vector<Builtin> read_rows_around(const ecap::ElfView& elf, std::string_view section,
                                      size_t offset) {
    std::optional<Row> row = read_row(elf, section, offset);
    if (!row || !row->is_handler()) {
        return {};
    }
    for (size_t count = 0; row && row->name != kFirstBuiltin && count < kMostRows; ++count) {
        row = read_row(elf, section, offset -= kRowBytes);
    }
    std::vector<Builtin> builtins;
    while (row && builtins.size() < kMostRows &&
           (builtins.empty()
                ? row->name == kFirstBuiltin
                : row->is_handler() || builtins.back().role != Builtin::Role::kHandler)) {
        builtins.push_back(
            {std::string(row->name), role_of(*row), static_cast<uint8_t>(row->data)});
        row = read_row(elf, section, offset += kRowBytes);
    }
    return builtins;
}

std::vector<Builtin> find_builtins(const ecap::ElfView& elf) {
    for (const std::string_view name : {".data.rel.ro", ".rodata"}) {
        const ecap::ElfSection* section = elf.section(name);
        for (size_t at = 0; section && at < section->bytes.size(); at += kHandlerRowsBytes) {
            for (size_t shift = 0; shift < kRowBytes; shift += sizeof(uint64_t)) {
                std::vector<Builtin> builtins = read_rows_around(elf, section->bytes, at + shift);
                if (!builtins.empty()) {
                    return builtins;
                }
            }
        }
    }
    return {};
}

std::string_view find_sizes(const ecap::ElfView& elf) {
    if (const auto symbol =
            find_export(elf, "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE")) {
        return elf.loaded_at(symbol->address);
    }
    const ecap::ElfSection* section = elf.section(".rodata");
    // Where a file lacks its symbols, the table mostly lies in the last of these pieces.
    constexpr size_t kPieceBytes = 1 << 20;
    for (size_t end = section ? section->bytes.size() : 0; end != 0;) {
        const size_t start = end - std::min(end, kPieceBytes);
        const std::string_view piece =
            section->bytes.substr(start, end - start + kFirstSizes.size());
        if (const void* found =
                memmem(piece.data(), piece.size(), kFirstSizes.data(), kFirstSizes.size())) {
            return section->bytes.substr(static_cast<const char*>(found) - section->bytes.data());
        }
        end = start;
    }
    return {};
}

}  // namespace

size_t BytecodeSizes::of_first(std::string_view code) const {
    ecap::ByteReader reader(code);
    const uint8_t first = reader.u8();
    const bool has_prefix = first < kPrefixes;
    const uint8_t opcode = has_prefix ? reader.u8() : first;
    const size_t count = table_.size() / kWidths;
    if (!reader.ok() || opcode >= count) {
        return 0;
    }
    const size_t row = has_prefix ? 1 + first % 2 : 0;
    return has_prefix + static_cast<uint8_t>(table_[row * count + opcode]);
}

bool BytecodeSizes::opens_with(std::string_view code, uint8_t opcode) {
    ecap::ByteReader reader(code);
    const uint8_t first = reader.u8();
    return (first == opcode || (first < kPrefixes && reader.u8() == opcode)) && reader.ok();
}

std::optional<BuiltinTables> read_builtin_tables(const ecap::ElfView& elf) {
    std::vector<Builtin> builtins = find_builtins(elf);
    size_t opcodes = 0;
    for (const Builtin& builtin : builtins) {
        if (builtin.role == Builtin::Role::kHandler) {
            opcodes = std::max<size_t>(opcodes, builtin.opcode + 1);
        }
    }
    const std::string_view sizes = opcodes ? find_sizes(elf).substr(0, kWidths * opcodes) : "";
    if (sizes.size() != kWidths * opcodes || !sizes.starts_with(kFirstSizes)) {
        return std::nullopt;
    }
    return BuiltinTables{std::move(builtins), BytecodeSizes(std::string(sizes))};
}

}  // namespace erecord::node
