// The assembler writes each kind of table from the same directives, so each must say what .eh_frame
// does.

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "record/stack/unwind/unwind_data.h"
#include "tests/inference/opened_file.h"
#include "tests/support/shell.h"

namespace test {
namespace {

using namespace erecord;

const std::string kBuild =
    "{0} -O2 -D_GNU_SOURCE -S $SRC/tests/workloads/chain.c -o chain.s\n"
    "sed -i '/cfi_sections/d; 1i .cfi_sections .eh_frame, {1}' chain.s\n"
    "{0} chain.s -o chain {2}\n";

class OtherUnwindData : public ::testing::Test {
protected:
    // Returns at how many addresses both have a rule.
    int compare(const std::string& debug_file = "", const Arch* arch = nullptr) const {
        const OpenedFile file(sandbox_.path("chain"));
        arch = arch ? arch : &file.arch;
        UnwindData data({file.image->elf(), file.view, *arch, "chain", [&] {
                             return debug_file.empty()
                                        ? nullptr
                                        : OpenedFile::read(sandbox_.path(debug_file));
                         }});
        int count = 0;
        for (uint64_t at = file.text.start; at < file.text.end(); ++at) {
            const std::optional<Row> other = data.other_row_at(ecap::ElfAddress{at});
            const std::optional<Row> stated = data.eh_frame().row_at(ecap::ElfAddress{at});
            // The linker may take a function from one object, and its .debug_frame from another.
            if (!other || !stated) {
                continue;
            }
            ++count;
            EXPECT_TRUE(other->start <= at && at < other->end);
            const auto frame_of = [arch](const Rule& rule) {
                const auto offset = [&](unsigned number) {
                    return rule.find_saved(number) ? rule.find_saved(number)->cfa_offset : 0;
                };
                return std::tuple(rule.cfa_register, rule.cfa_offset, offset(arch->pc),
                                  offset(arch->bp));
            };
            EXPECT_EQ(frame_of(other->rule), frame_of(stated->rule)) << fmt::format("at {:x}", at);
        }
        return count;
    }

    void build(const std::string& compiler, const std::string& table,
               const std::string& options = "") const {
        sandbox_.must(fmt::format(fmt::runtime(kBuild), compiler, table, options));
    }

    Sandbox sandbox_;
};

TEST_F(OtherUnwindData, DebugFrameIsReadAsEitherCompilerWritesIt) {
    for (const std::string compiler : {"gcc", "clang"}) {
        build(compiler, ".debug_frame");
        EXPECT_GT(compare(), 300) << compiler;
    }
    build("gcc -m32", ".debug_frame");
    EXPECT_GT(compare("", &x86::kI386), 300);
}

TEST_F(OtherUnwindData, DebugFrameIsReadFromADebugFileHoweverPacked) {
    for (const std::string packing : {"none", "zlib", "zstd"}) {
        build("gcc", ".debug_frame");
        sandbox_.must("objcopy --only-keep-debug --compress-debug-sections=" + packing +
                      " chain debug; strip chain");
        EXPECT_EQ(sandbox_.run("readelf -SW debug | grep -q 'debug_frame.* C '").status == 0,
                  packing != "none");
        EXPECT_EQ(compare(), 0);
        EXPECT_GT(compare("debug"), 300) << packing;
    }
}

// ERECORD_TEST_BINUTILS names a folder with another `as` and `ld`, as each release writes one
// version.
TEST_F(OtherUnwindData, SframeIsRead) {
    build("gcc ${ERECORD_TEST_BINUTILS:+-B$ERECORD_TEST_BINUTILS}", ".sframe");
    EXPECT_GT(compare(), 300);
}

}  // namespace
}  // namespace test
