#include "record/stack/runtime/php/php_build.h"

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

#include "format/elf/elf_view.h"
#include "record/stack/runtime/php/php_versions.h"
#include "record/stack/runtime/ports.h"
#include "record/stack/runtime/relocations.h"
#include "record/stack/unwind/arch.h"
#include "record/stack/unwind/row_source.h"

namespace erecord::php {
namespace {

constexpr size_t kMostVersionBytes = 32;
// The offset of global_request_time in sapi_globals, less the `struct stat` that comes before it.
constexpr unsigned kRequestTimeBesideStat = 296;

std::string_view constants_of(const ecap::ElfView& elf) {
    const ecap::ElfSection* constants = elf.section(".rodata");
    return constants ? constants->bytes : "";
}

// Such as "8.2.37", or empty. No export has it before 8.3, but each build has this header line. It
// lies near the end, after megabytes of extensions' tables.
std::string read_version(const ecap::ElfView& elf) {
    constexpr std::string_view kHeader = "X-Powered-By: PHP/";
    const std::string_view constants = constants_of(elf);
    const size_t header = constants.rfind(kHeader);
    if (header == constants.npos) {
        return {};
    }
    const std::string_view text = constants.substr(header + kHeader.size(), kMostVersionBytes);
    return {text.begin(),
            std::ranges::find_if(text, [](char letter) { return letter <= ' ' || letter > '~'; })};
}

// By the id that extensions must match, such as "API20220829,NTS,debug".
bool is_debug_build(const ecap::ElfView& elf) {
    const std::string_view constants = constants_of(elf);
    const size_t id = constants.find(",NTS");
    return id != constants.npos && constants.substr(id).starts_with(",NTS,debug");
}

const Version* find_row(const std::string& version) {
    const auto* row = std::ranges::find_if(kVersions, [&](const Version& known) {
        return version.starts_with(fmt::format("{}.{}.", known.major, known.minor));
    });
    return row != kVersions.end() ? row : nullptr;
}

std::shared_ptr<PhpBuild> read_build(const ElfCode& file, const Version& row, const Port& port) {
    const auto exported = [&](std::string_view name) {
        return range_of(find_export(file.view, name));
    };
    auto build = std::make_shared<PhpBuild>(port);
    const auto variable = [&](std::string_view name, uint64_t last_offset) {
        return last_offset < exported(name).size() ? find_variable(file.view, name) : 0;
    };
    const AddressRange resume = exported("zend_generator_resume");
    const auto request_time = static_cast<uint16_t>(kRequestTimeBesideStat + file.arch.stat_bytes);
    build->layout = {.executor_globals = variable("executor_globals", row.thrower),
                     .sapi_globals = variable("sapi_globals", request_time),
                     .frameless_functions = variable("zend_flf_functions", 0),
                     .resume_code = resume.size() << ADDRESS_BITS | resume.start,
                     .current_frame = row.current_frame,
                     .thrower = row.thrower,
                     .request_time = request_time,
                     .function_length = row.function_length,
                     .function_instructions = row.function_instructions,
                     .function_file = row.function_file,
                     .generator_frame = row.generator_frame,
                     .generator_parent = row.generator_parent,
                     .frame_register = port.frame_register,
                     .instruction_register = port.instruction_register};
    const ElfFunctions functions(file.view, file.arch);
    const auto code_of = [&](std::initializer_list<std::string_view> names) {
        std::vector<AddressRange> code;
        for (const std::string_view name : names) {
            std::ranges::copy(functions.with_cold_parts(exported(name)), std::back_inserter(code));
        }
        return code;
    };
    build->loops.outer = code_of({"execute_ex"});
    build->loops.callers = code_of({"zend_execute", "zend_call_function", "zend_generator_resume"});
    // Of an array, an object, a cycle, and a resource, which is an entry of a table.
    build->freeing = code_of({"zend_array_destroy", "zend_objects_store_del",
                              "zend_gc_collect_cycles", "zend_hash_index_del"});
    build->pass_function = exported("zend_pass_function").start;
    return build;
}

class PhpRuntime final : public Runtime {
public:
    explicit PhpRuntime(std::vector<const Port*> ports)
        : Runtime({.name = "php",
                   .title = "PHP",
                   .versions = fmt::format("{}.{} to {}.{}", kVersions.front().major,
                                           kVersions.front().minor, kVersions.back().major,
                                           kVersions.back().minor),
                   .is_interpreter = true}),
          ports_(std::move(ports)) {}

    Recognition recognise(const ElfCode& file) const override {
        // Functions, as a program may hold a copy of a library's variable.
        if (!find_export(file.view, "zend_execute") || !find_export(file.view, "execute_ex")) {
            return {};
        }
        const std::string version = read_version(file.view);
        const Version* row = find_row(version);
        const Port* port = find_port(ports_, file.arch);
        if (!row) {
            return {.unsupported = version.empty() ? "a PHP of unknown version" : "PHP " + version,
                    .version = version};
        }
        if (!port) {
            return {.unsupported = fmt::format("a PHP {} for another CPU", version),
                    .version = version};
        }
        // There the variables are each thread's own.
        if (!find_export(file.view, "executor_globals")) {
            return {.unsupported = "a thread-safe PHP " + version, .version = version};
        }
        if (is_debug_build(file.view)) {
            return {.unsupported = "a debug build of PHP " + version, .version = version};
        }
        return {.build = read_build(file, *row, *port), .version = version};
    }

private:
    std::vector<const Port*> ports_;
};

}  // namespace

std::unique_ptr<Runtime> make_php_runtime(std::vector<const Port*> ports) {
    return std::make_unique<PhpRuntime>(std::move(ports));
}

}  // namespace erecord::php
