#include "tests/kernel_modules/module_fixture.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "format/elf/kernel_address.h"
#include "tests/support/synthetic_capture.h"

namespace test {

void ModuleTest::build(const std::string& compiler, int build_number) const {
    sandbox_.must(fmt::format(
        R"({} -O2 -fno-pic -DBUILD_NUMBER={} -c $SRC/tests/kernel_modules/programs/*.c
           ld.lld -r --build-id=sha1 disk.o queue.o -o disk.ko; rm disk.o queue.o)",
        compiler, build_number));
}

void ModuleTest::capture(const std::vector<Place>& places) const {
    const std::string build_id =
        sandbox_.must("llvm-objcopy-19 --dump-section .note.gnu.build-id=- disk.ko copy");
    constexpr size_t kNoteHeaderBytes = 16;
    SyntheticCapture made;
    const uint32_t module = made.module(
        {ecap::ModuleKind::kKernelModule, "[disk]", {build_id.substr(kNoteHeaderBytes)}});
    uint32_t pid = 1000;
    for (const auto& [symbol, offset] : places) {
        const uint32_t frame =
            symbol.empty()
                ? made.frame(module, offset)
                : made.frame(module, ecap::kernel_symbol_address(symbol) + offset, {{symbol}});
        made.as({.pid = pid, .comm = fmt::format("p{}", pid)}).sample(0, made.node(0, frame));
        ++pid;
    }
    sandbox_.write("profile.ecap", made.bytes());
}

std::vector<std::string> ModuleTest::stacks(const std::string& arguments) const {
    const Outcome outcome = sandbox_.run("ereport folded --by line " + arguments);
    EXPECT_EQ(outcome.status, 0) << outcome;
    EXPECT_THAT(outcome.err, ::testing::Not(::testing::HasSubstr("warning")));
    std::vector<std::string> lines = split(outcome.out, '\n');
    std::ranges::sort(lines);
    for (std::string& line : lines) {
        line = line.substr(0, line.rfind(' ')).substr(line.find(';') + 1);
    }
    return lines;
}

std::vector<ModuleTest::Place> ModuleTest::places_in(
    const std::vector<std::string>& functions) const {
    std::vector<Place> places;
    for (const std::string& function : functions) {
        const uint64_t size = std::stoull(sandbox_.must(fmt::format(
            "llvm-nm-19 -S -td disk.ko | awk '$4 == \"{}\" {{ print $2 }}'", function)));
        for (uint64_t offset = 0; offset < size; offset += 4) {
            places.push_back({function, offset});
        }
    }
    return places;
}

std::vector<std::string> ModuleTest::linked_stacks(const std::vector<Place>& places) const {
    sandbox_.must("ld.lld disk.ko -e disk_read --defsym kernel_call=disk_read -o linked");
    std::map<std::string, uint64_t> starts;
    std::string addresses;
    for (const auto& [symbol, offset] : places) {
        uint64_t& start = starts[symbol];
        start = start != 0 ? start : value_of(symbol, "linked");
        addresses += fmt::format(" {:#x}", start + offset);
    }
    // It calls a function by whichever of its symbols comes last.
    return split(sandbox_.must("llvm-symbolizer-19 --no-debuginfod -spe linked" + addresses + R"( |
        sed -E 's/^ \(inlined by\) //; s/ at (.*\/)?(.*):[0-9]+$/ \2/
                s/init_module/disk_start/; s/kernel_call/disk_read/' |
        awk '$0 { stack = $0 (stack ? ";" : "") stack; next } { print stack; stack = "" }')"),
                 '\n');
}

uint64_t ModuleTest::value_of(const std::string& symbol, const std::string& file) const {
    return std::stoull(
        sandbox_.must(fmt::format("llvm-nm-19 {} | awk '$3 == \"{}\"'", file, symbol)), nullptr,
        16);
}

}  // namespace test
