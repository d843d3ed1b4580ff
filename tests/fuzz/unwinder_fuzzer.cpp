#include "format/elf/elf_view.h"
#include "record/stack/infer/analyser.h"
#include "record/stack/registry.h"
#include "record/stack/unwind/unwinder.h"
#include "tests/fuzz/input.h"
#include "tests/stages/fake_host.h"

namespace {

constexpr uint64_t kLoadedAt = 0x10000;
constexpr uint64_t kStackAt = 0x7f000000;
constexpr size_t kMaxDepth = 16;

// Return addresses all over the file, between what could be frame pointers.
std::vector<uint64_t> plausible_stack(size_t file_size) {
    std::vector<uint64_t> words(128);
    for (uint64_t i = 0; i < words.size(); ++i) {
        words[i] = i % 2 ? kLoadedAt + i * 131 % file_size : kStackAt + 8 * (i + 4);
    }
    return words;
}

}  // namespace

// The input is a mapped ELF file. Its unwind data, Go table and instructions are all put to use.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    auto image = erecord::ElfImage::hold({reinterpret_cast<const char*>(data), size});
    if (!image) {
        return 0;
    }
    const ecap::Module module{.kind = ecap::ModuleKind::kElf,
                              .segments = ecap::read_executable_segments(image->elf())};
    const uint16_t elf_machine = ecap::ElfView(image->elf()).machine();
    erecord::Process process;
    process.space.map({kLoadedAt, kLoadedAt + size, 0,
                       std::make_shared<erecord::Binary>(module, std::move(image))},
                      0);
    static const erecord::Registry kRegistry = erecord::Registry::built_in();
    erecord::FakeHost host;
    erecord::BinaryCache binaries(host);
    erecord::infer::Analyser analyser;
    erecord::UnwindTables tables(
        binaries, analyser, [&](auto& file) { return kRegistry.open_table(file, host, analyser); });
    erecord::CodeView code(process, 1, tables, host);
    const std::vector<uint64_t> stack = plausible_stack(size);
    // A 32-bit program's registers come as those of the machine that runs it.
    const erecord::Arch* own = kRegistry.find_arch(elf_machine);
    const erecord::Arch& machine =
        own && own->wide_registers.empty() ? *own : erecord::native_arch();

    for (uint64_t offset = 0; offset < size; offset += size / 512 + 1) {
        std::array<uint64_t, erecord::kMostRegisters> registers{};
        registers[machine.return_column] = stack[offset % stack.size()];
        registers[machine.pc] = kLoadedAt + offset;
        registers[machine.sp] = kStackAt + 128;
        registers[machine.bp] = kStackAt + 160;
        const erecord::StackCopy copy{
            .registers = registers, .address = kStackAt, .bytes = std::as_bytes(std::span(stack))};
        for (const erecord::Arch* arch : {&machine, machine.narrow ? machine.narrow : &machine}) {
            std::vector<erecord::UserFrame> frames;
            erecord::unwind(code, copy, *arch, nullptr, kMaxDepth, frames);
            test::expect(frames.size() <= kMaxDepth);
            for (const erecord::UserFrame& frame : frames) {
                test::expect(frame.mapping->contains(frame.address));
            }
        }
    }
    return 0;
}
