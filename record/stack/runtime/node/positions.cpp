#include "record/stack/runtime/node/positions.h"

#include <algorithm>

#include "format/base/byte_reader.h"

namespace erecord::node {

std::optional<std::vector<PositionRow>> decode_positions(std::string_view bytes,
                                                         const Version& version) {
    std::vector<PositionRow> rows;
    // The entry of a function comes before its first instruction.
    int64_t offset = -1;
    Position position;
    ecap::ByteReader reader(bytes);
    while (!reader.at_end()) {
        // The lowest bits tell a statement from an expression.
        offset += static_cast<uint32_t>(reader.uleb() >> version.position_flag_bits);
        const uint64_t distance = reader.uleb();
        position.bits += distance >> 1 ^ -(distance & 1);
        rows.push_back({static_cast<uint64_t>(std::max<int64_t>(offset, 0)), position});
    }
    return reader.ok() ? std::optional(std::move(rows)) : std::nullopt;
}

std::optional<std::vector<PositionRow>> read_positions(Objects& objects, Tagged table) {
    const std::optional<std::string> bytes = objects.type_of(table) == objects.version.types.bytes
                                                 ? objects.bytes_of(table)
                                                 : std::nullopt;
    return bytes ? decode_positions(*bytes, objects.version) : std::nullopt;
}

CodeLines read_lines(Objects& objects, Tagged bytecode, const Script& script) {
    CodeLines lines;
    if (const auto rows =
            read_positions(objects, objects.field(bytecode, objects.version.bytecode_positions))) {
        for (const auto& [offset, position] : *rows) {
            lines.add(offset, script.line_of(position.in_script()));
        }
    }
    return lines;
}

}  // namespace erecord::node
