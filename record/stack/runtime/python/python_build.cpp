#include "record/stack/runtime/python/python_build.h"

#include <elf.h>
#include <fmt/format.h>

#include <utility>

#include "format/base/byte_reader.h"
#include "format/elf/elf_symbols.h"
#include "format/elf/elf_view.h"
#include "record/stack/runtime/elf_functions.h"
#include "record/stack/runtime/python/python_debug_offsets.h"
#include "record/stack/runtime/thread_locals.h"
#include "record/stack/unwind/row_source.h"

namespace erecord {
namespace {

// As PY_VERSION_HEX, or 0 for one before 3.8.
uint32_t python_version(const ecap::ElfView& elf) {
    if (const auto symbol = find_symbol(elf, "Py_Version")) {
        return ecap::ByteReader(elf.loaded_at(symbol->address)).u32();
    }
    // Before 3.11, each is told by a function that it added.
    constexpr std::array<std::pair<std::string_view, uint32_t>, 3> kAdditions{
        {{"Py_NewRef", 0x030a0000}, {"PyFrame_GetCode", 0x03090000}, {"Py_RunMain", 0x03080000}}};
    for (const auto& [function, version] : kAdditions) {
        if (find_symbol(elf, function)) {
            return version;
        }
    }
    return 0;
}

void find_interpreter_list(const ecap::ElfView& elf, uint64_t runtime, PythonBuild& build) {
    const std::optional<uint64_t> offset =
        build.version.runtime_interpreters != 0
            ? build.version.runtime_interpreters
            : read_interpreter_offsets(elf.loaded_at(runtime), build.layout);
    build.layout.interpreter_list = runtime != 0 && offset ? runtime + *offset : 0;
}

class PythonRuntime final : public Runtime {
public:
    PythonRuntime()
        : Runtime({.name = "python",
                   .title = "Python",
                   .versions = fmt::format("3.{} to 3.{}", kPythonVersions.front().minor,
                                           kPythonVersions.back().minor),
                   .is_interpreter = true}) {}

    Recognition recognise(const ElfCode& file) const override {
        const ecap::ElfView& elf = file.view;
        // The marker is a function: a program may hold a copy of a library's variable.
        if (elf.pointer_size() != sizeof(uint64_t) ||
            !(find_export(elf, "PyEval_EvalFrameEx") || elf.section(".PyRuntime"))) {
            return {};
        }
        const AddressRange loop = range_of(find_symbol(elf, "_PyEval_EvalFrameDefault"));
        if (loop.size() == 0 && elf.section(".PyRuntime")) {
            return {.unsupported = "a Python that was linked without any symbols"};
        }
        const uint32_t version = python_version(elf);
        if (version == 0) {
            return {.unsupported = "a Python before 3.8"};
        }
        const uint32_t major = version >> 24;
        const uint32_t minor = version >> 16 & 0xff;
        const bool is_free_threaded = find_export(elf, "_Py_DecRefShared").has_value();
        const std::string version_text =
            fmt::format("{}.{}{}", major, minor, is_free_threaded ? "t" : "");
        const PythonVersion* row = find_python_version(minor, is_free_threaded);
        if (major != 3 || !row) {
            return {.unsupported = "Python " + version_text, .version = version_text};
        }
        const uint64_t runtime = range_of(find_symbol(elf, "_PyRuntime")).start;
        if (row->is_checked_against_file &&
            !agrees_with_debug_offsets(elf.loaded_at(runtime), row->layout)) {
            return {.unsupported = "a Python " + version_text + " with an unknown layout",
                    .version = version_text};
        }
        auto build = std::make_shared<PythonBuild>(*row);
        build->loops = {.outer = ElfFunctions(elf, file.arch).with_cold_parts(loop),
                        .leaves_marks = true};
        find_interpreter_list(elf, runtime, *build);
        if (!row->state_variable.empty()) {
            const ThreadLocalPlace state = find_thread_local(elf, row->state_variable);
            build->layout.state_offset = state.offset;
            build->layout.state_words = state.words;
        }
        return {.build = build, .version = version_text};
    }
};

}  // namespace

std::unique_ptr<Runtime> make_python_runtime() {
    return std::make_unique<PythonRuntime>();
}

}  // namespace erecord
