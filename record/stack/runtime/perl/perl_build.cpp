#include "record/stack/runtime/perl/perl_build.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "format/base/byte_reader.h"
#include "format/elf/elf_view.h"
#include "format/elf/unwind_ranges.h"
#include "record/stack/runtime/elf_functions.h"
#include "record/stack/runtime/perl/perl_versions.h"
#include "record/stack/runtime/relocations.h"
#include "record/stack/unwind/row_source.h"

namespace erecord {
namespace {

// In the order of `perl_variable`.
constexpr std::array<std::string_view, PERL_VARIABLES> kGlobals{
    "PL_stack_sp", "PL_op",           "PL_curpad",  "PL_savestack",
    "PL_curcop",   "PL_curstackinfo", "PL_top_env", "PL_basetime"};

// These change the size of values.
constexpr std::array<std::string_view, 3> kUnknownOptions{"USE_LONG_DOUBLE", "USE_QUADMATH",
                                                          "DEBUG_LEAKING_SCALARS"};

std::string_view exported_bytes(const ecap::ElfView& elf, std::string_view name) {
    const AddressRange range = range_of(find_export(elf, name));
    return elf.loaded_at(range.start).substr(0, range.size());
}

uint32_t exported_byte(const ecap::ElfView& elf, std::string_view name) {
    return ecap::ByteReader(exported_bytes(elf, name)).u8();
}

perl_layout threaded_layout(const PerlVersion& version, const Arch& arch) {
    enum { kStackSp = 0, kOp = 0x8, kCurpad = 0x10, kSavestack = 0x28 };
    return {.entersub = version.entersub,
            .slab_header_bytes = version.slab_header_bytes,
            .has_names_in_body = version.has_names_in_body,
            .variables = {kStackSp, kOp, kCurpad, kSavestack, version.curcop, version.curstackinfo,
                          version.top_env + arch.stat_bytes,
                          version.basetime + arch.stat_bytes + arch.jump_buffer_bytes}};
}

// As perl_layout holds it, or 0.
uint32_t find_global(const ecap::ElfView& elf, std::string_view name) {
    const uint64_t global = find_variable(elf, name);
    return global <= UINT32_MAX ? global : 0;
}

bool find_variables(const ecap::ElfView& elf, bool is_threaded, perl_layout& layout) {
    if (is_threaded) {
        layout.thread_key = find_global(elf, "PL_thr_key");
        layout.first_interpreter = find_global(elf, "PL_curinterp");
        return layout.thread_key != 0 && layout.first_interpreter != 0;
    }
    std::ranges::transform(kGlobals, layout.variables,
                           [&](std::string_view name) { return find_global(elf, name); });
    return std::ranges::count(layout.variables, 0U) == 0;
}

// Only the table of ops leads to it: from 5.38 on, their functions are not exported.
AddressRange find_eval_op(const ecap::ElfView& elf, const perl_layout& layout) {
    const uint64_t table = range_of(find_export(elf, "PL_ppaddr")).start;
    const uint64_t start =
        pointer_at(elf, table + (layout.entersub + PERL_ENTERTRY) * sizeof(uint64_t));
    const ecap::AddressRanges functions = ecap::read_unwind_ranges(elf);
    const auto* function = functions.last_started(start);
    return function && function->start == start ? AddressRange{start, function->end}
                                                : AddressRange{};
}

// An eval inside a callback goes on in a second loop, under a function that catches exceptions.
// That has no symbol, but nothing else that the eval op calls would call a loop.
LoopCode find_loops(const ElfCode& file, const perl_layout& layout) {
    const ElfFunctions functions(file.view, file.arch);
    LoopCode loops;
    for (const std::string_view name : {"Perl_runops_standard", "Perl_runops_debug"}) {
        std::ranges::copy(functions.with_cold_parts(range_of(find_export(file.view, name))),
                          std::back_inserter(loops.outer));
    }
    for (const AddressRange& part : functions.with_cold_parts(find_eval_op(file.view, layout))) {
        std::ranges::copy(functions.callees(part), std::back_inserter(loops.relays));
    }
    return loops;
}

class PerlRuntime final : public Runtime {
public:
    PerlRuntime()
        : Runtime({.name = "perl",
                   .title = "Perl",
                   .versions = fmt::format("5.{} to 5.{}", kPerlVersions.front().minor,
                                           kPerlVersions.back().minor),
                   .is_interpreter = true}) {}

    Recognition recognise(const ElfCode& file) const override {
        const ecap::ElfView& elf = file.view;
        // The marker is a function: a program may hold a copy of a library's variable.
        if (elf.pointer_size() != sizeof(uint64_t) || !find_export(elf, "Perl_runops_standard")) {
            return {};
        }
        const uint32_t major = exported_byte(elf, "PL_revision");
        const uint32_t minor = exported_byte(elf, "PL_version");
        if (major == 0) {
            return {.unsupported = "a Perl that does not tell its version"};
        }
        const std::string version =
            fmt::format("{}.{}.{}", major, minor, exported_byte(elf, "PL_subversion"));
        const auto* row = std::ranges::find(kPerlVersions, minor, &PerlVersion::minor);
        if (major != 5 || row == kPerlVersions.end()) {
            return {.unsupported = "Perl " + version, .version = version};
        }
        const std::string_view options = exported_bytes(elf, "PL_bincompat_options");
        const auto has = [&](std::string_view option) {
            return options.find(option) != std::string_view::npos;
        };
        if (const auto* option = std::ranges::find_if(kUnknownOptions, has);
            option != kUnknownOptions.end()) {
            return {.unsupported = fmt::format("Perl {} with {}", version, *option),
                    .version = version};
        }
        auto build = std::make_shared<PerlBuild>();
        build->layout = threaded_layout(*row, file.arch);
        if (!find_variables(elf, has("USE_ITHREADS"), build->layout)) {
            return {.unsupported = fmt::format("Perl {} without its usual variables", version),
                    .version = version};
        }
        build->loops = find_loops(file, build->layout);
        return {.build = build, .version = version};
    }
};

}  // namespace

std::unique_ptr<Runtime> make_perl_runtime() {
    return std::make_unique<PerlRuntime>();
}

}  // namespace erecord
