// The compiler's unwind data is an oracle for what arm64's instructions tell.

#include "record/stack/arch/arm64/outlook.h"

#include <elf.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <gtest/gtest.h>
#include <libelf.h>

#include "format/base/unique_fd.h"
#include "format/elf/elf_view.h"
#include "record/stack/arch/arm64/conventions.h"
#include "record/stack/arch/arm64/decoder.h"
#include "record/stack/unwind/eh_frame.h"
#include "tests/replay/case_file.h"
#include "tests/replay/cases_folder.h"

namespace erecord::arm64 {
namespace {

// Where both keep the return address in memory, it is the same word of the same frame. One that is
// saved and also still in its register may be taken from either.
bool agree(const Rule& stated, const Rule& found) {
    const SavedRegister* stated_pc = stated.find_saved(kPc);
    const SavedRegister* found_pc = found.find_saved(kPc);
    return (stated.cfa_register != found.cfa_register || stated.cfa_offset == found.cfa_offset) &&
           (!stated_pc || !found_pc || *stated_pc == *found_pc);
}

TEST(LookingAhead, AgreesWithTheUnwindDataOfLibc) {
    Case recorded;
    recorded.load(test::cases_folder() / "native_recorder");
    ASSERT_EQ(recorded.elf_machine, EM_AARCH64);
    const auto libc = std::ranges::find_if(
        recorded.host.files, [](const auto& file) { return file.first.ends_with("/libc.so.6"); });
    ASSERT_NE(libc, recorded.host.files.end());
    const ecap::UniqueFd file(::open(libc->second.c_str(), O_RDONLY | O_CLOEXEC));
    elf_version(EV_CURRENT);
    const std::unique_ptr<Elf, int (*)(Elf*)> elf(
        elf_begin(file.get(), ELF_C_READ_MMAP_PRIVATE, nullptr), elf_end);
    const ecap::ElfView view(elf.get());
    const ecap::ElfSection& text = *view.section(".text");
    const EhFrame oracle(elf.get(), kArm64);

    double asked = 0, answered = 0, differing = 0;
    std::string places;
    for (uint64_t at = text.address; at < text.address + text.bytes.size();
         at += 7 * kInstructionBytes) {
        const std::optional<Row> row = oracle.row_at(ecap::ElfAddress{at});
        constexpr uint32_t kPadding = 0xd503201f;
        if (!row || row->rule.ending || word_of(view.loaded_at(at)) == kPadding) {
            continue;
        }
        const Outlook outlook =
            look_ahead([&](uint64_t address) { return view.loaded_at(address); }, at, 1024);
        ++asked;
        answered += outlook.rule.has_value();
        if (outlook.rule && !agree(row->rule, *outlook.rule)) {
            ++differing;
            places += fmt::format(" {:x}", at);
        }
    }
    fmt::print("looking ahead: {} asked, {} answered, {} differ\n", asked, answered, differing);
    EXPECT_GE(asked, 30'000);
    EXPECT_GE(answered, 0.9 * asked);
    EXPECT_LE(differing, 0.001 * answered) << places;
}

}  // namespace
}  // namespace erecord::arm64
