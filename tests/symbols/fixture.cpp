#include "tests/symbols/fixture.h"

#include <fmt/format.h>

#include <cstdlib>
#include <stdexcept>

#include "format/elf/elf_identity.h"
#include "report/symbols/elf_file.h"

namespace test {
namespace {

std::string with_prelude(const std::string& script) {
    return "export P=$PWD/programs\nsource \"$SRC/tests/support/prelude.sh\"\n" + script;
}

}  // namespace

std::string show(const ereport::AddressNames& names) {
    std::string text;
    for (const ereport::SourceFrame& frame : names.frames) {
        text += (text.empty() ? "" : "; ") + frame.function;
        if (!frame.file.empty()) {
            text += fmt::format(" {}:{}", frame.file.substr(frame.file.rfind('/') + 1), frame.line);
        }
    }
    return text;
}

std::string show(const std::vector<ereport::Warning>& warnings) {
    std::string text;
    for (const ereport::Warning& warning : warnings) {
        text += warning.message + "\n";
    }
    return text;
}

void SymbolsTest::SetUp() {
    // What a compiler writes depends on where the source lies, seen from its working folder.
    std::filesystem::copy(source_dir() / "tests/symbols/programs", sandbox_.path("programs"));
    // The library then sees what the sandbox's scripts see.
    ::setenv("XDG_DATA_HOME", sandbox_.path(".data").c_str(), 1);
    ::setenv("DEBUGINFOD_URLS", "", 1);
}

Outcome SymbolsTest::run(const std::string& script) const {
    return sandbox_.run(with_prelude(script));
}

std::string SymbolsTest::must(const std::string& script) const {
    return sandbox_.must(with_prelude(script));
}

ecap::Module SymbolsTest::module_of(const std::string& file) const {
    const auto elf = ereport::ElfFile::open(sandbox_.path(file));
    if (!elf) {
        throw std::runtime_error(file + " is not an ELF file");
    }
    return {.path = elf->path(),
            .identity = ecap::read_identity(elf->elf()),
            .segments = ecap::read_executable_segments(elf->elf())};
}

uint64_t SymbolsTest::address_of(const std::string& file, const std::string& symbol) const {
    return std::stoull(must(fmt::format("nm {} | awk '$3 == \"{}\"'", file, symbol)), nullptr, 16);
}

Sampled SymbolsTest::sample(const std::string& file, const std::string& symbol,
                            int distance) const {
    return sample(module_of(file), address_of(file, symbol) + distance);
}

Sampled SymbolsTest::sample(const ecap::Module& module, uint64_t link_time_address) {
    for (const ecap::LoadSegment& segment : module.segments) {
        if (const uint64_t distance = link_time_address - raw(segment.address);
            distance < segment.size) {
            return {module, raw(segment.offset) + distance};
        }
    }
    throw std::runtime_error("the address is not in code");
}

ereport::ModuleNames SymbolsTest::resolve(const Sampled& sampled,
                                          const std::vector<std::string>& symbol_paths) const {
    ereport::SymbolOptions options;
    for (const std::string& path : symbol_paths) {
        options.paths.push_back(sandbox_.path(path));
    }
    const ereport::ModuleRequest request{&sampled.module, {sampled.offset}};
    return ereport::symbolize({&request, 1}, options).at(0);
}

}  // namespace test
