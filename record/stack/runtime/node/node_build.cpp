#include "record/stack/runtime/node/node_build.h"

#include <elf.h>
#include <fmt/format.h>

#include <algorithm>

#include "format/base/byte_reader.h"
#include "record/stack/runtime/node/builtin_rows.h"
#include "record/stack/runtime/ports.h"
#include "record/stack/unwind/row_source.h"

namespace erecord::node {
namespace {

bool has_v8(const ecap::ElfView& elf) {
    return find_export(elf, "_ZN2v82V810GetVersionEv").has_value();
}

std::optional<uint32_t> read_number(const ecap::ElfView& elf, std::string_view name) {
    const std::optional<ecap::ElfSymbol> symbol = find_export(elf, name);
    return symbol ? std::optional(ecap::ByteReader(elf.loaded_at(symbol->address)).u32())
                  : std::nullopt;
}

// Where the build exports its table for debuggers.
bool agrees_with_own_table(const ecap::ElfView& elf, const Version& version) {
    const std::pair<std::string_view, uint32_t> expected[] = {
        {"v8dbg_TaggedSize", sizeof(uint64_t)},
        {"v8dbg_type_BytecodeArray__BYTECODE_ARRAY_TYPE", version.types.bytecode},
        {"v8dbg_type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE", version.types.shared},
        {"v8dbg_type_Script__SCRIPT_TYPE", version.types.script},
        {"v8dbg_CodeKindBaseline", version.code.baseline_kind},
        {"v8dbg_frametype_BuiltinExitFrame", version.frames.builtin_exit},
        {"v8dbg_class_BytecodeArray__data__uintptr_t", version.bytecode_header_bytes},
        {"v8dbg_class_JSFunction__shared__SharedFunctionInfo", version.function_shared},
    };
    return std::ranges::all_of(expected, [&](const auto& row) {
        return read_number(elf, row.first).value_or(row.second) == row.second;
    });
}

class NodeRuntime final : public Runtime {
public:
    explicit NodeRuntime(std::vector<const Port*> ports)
        : Runtime({.name = "node",
                   .title = "JavaScript",
                   .versions = fmt::format("in Node {} to {} (the even ones)",
                                           kVersions.front().node, kVersions.back().node),
                   .reads_process_to_step = true}),
          ports_(std::move(ports)) {}

    Recognition recognise(const ElfCode& file) const override {
        const ecap::ElfView& elf = file.view;
        if (!has_v8(elf)) {
            return {};
        }
        const auto major = read_number(elf, "_ZN2v88internal7Version6major_E");
        const auto minor = read_number(elf, "_ZN2v88internal7Version6minor_E");
        if (!major || !minor) {
            return {.unsupported = "a V8 that hides its version"};
        }
        const std::string title = fmt::format("V8 {}.{}", *major, *minor);
        const auto* row = std::ranges::find_if(kVersions, [&](const Version& other) {
            return other.v8_major == major && other.v8_minor == minor;
        });
        const Port* port = find_port(ports_, file.arch);
        if (row == kVersions.end()) {
            return {.unsupported = title, .version = title};
        }
        std::optional<BuiltinTables> tables =
            port && agrees_with_own_table(elf, *row) ? read_builtin_tables(elf) : std::nullopt;
        if (!tables) {
            return {.unsupported = "an unusual build of " + title, .version = title};
        }
        Version version = *row;
        version.wasm.code_tree += version.wasm.mutexes * port->mutex_surplus;
        auto build = std::make_shared<NodeBuild>(version, *port, std::move(*tables));
        const auto first = std::ranges::find(elf.segments(), PT_LOAD, &ecap::ElfSegment::type);
        build->file_start = first != elf.segments().end() ? first->address : 0;
        build->text = range_of_section(elf, ".text");
        build->metadata = range_of(find_export(elf, "_ZN4node11per_process8metadataE")).start;
        return {.build = build, .version = build->metadata ? std::to_string(row->node) : title};
    }

    std::unique_ptr<RowSource> add_rows(const ElfCode& file,
                                        std::unique_ptr<RowSource> others) const override {
        return has_v8(file.view) ? spare_builtins(file, std::move(others)) : std::move(others);
    }

private:
    std::vector<const Port*> ports_;
};

}  // namespace

std::unique_ptr<Runtime> make_node_runtime(std::vector<const Port*> ports) {
    return std::make_unique<NodeRuntime>(std::move(ports));
}

}  // namespace erecord::node
