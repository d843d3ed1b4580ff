#include "record/stack/runtime/go/x86_64/go_port.h"

#include <elf.h>

#include <algorithm>
#include <string_view>

#include "format/base/byte_reader.h"
#include "format/elf/elf_view.h"
#include "format/elf/go/go_table.h"
#include "format/elf/module.h"
#include "record/stack/arch/x86_64/conventions.h"
#include "record/stack/runtime/go/go_layout.h"
#include "record/stack/runtime/go/x86_64/stack_switches.h"
#include "record/stack/unwind/arch.h"
#include "record/stack/unwind/rule.h"

namespace erecord::go {
namespace {

constexpr size_t kSwitchCodeBytes = 256;

// The 32-bit operand between the first `opcode` and `next`, or 0.
int32_t operand_between(std::string_view code, std::string_view opcode, std::string_view next) {
    ecap::ByteReader reader(code, code.find(opcode));
    reader.skip(opcode.size());
    const auto operand = reader.read<int32_t>();
    return reader.bytes(next.size()) == next ? operand : 0;
}

uint32_t find_vdso_offset(const ecap::GoTable& table, const ecap::ElfView& view) {
    const auto entry = table.runtime_function("runtime.nanotime1");
    if (!entry) {
        return 0;
    }
    // It keeps the old value: mov n(%rbx),%rdx; mov %rcx,(%rsp).
    return operand_between(view.loaded_at(ecap::raw(*entry)).substr(0, kSwitchCodeBytes),
                           "\x48\x8b\x93", "\x48\x89\x0c\x24");
}

// The offsets depend on the release and on the linker, so they are read from code that uses them.
go_layout find_layout(const ecap::GoTable& table, const ecap::ElfView& view) {
    const auto entry = table.runtime_function("runtime.systemstack");
    if (!entry) {
        return {};
    }
    const std::string_view code = view.loaded_at(ecap::raw(*entry)).substr(0, kSwitchCodeBytes);
    // mov %fs:n,%rax, or in a PIE mov $n,%rcx; mov %fs:(%rcx),%rax. Then mov 0x30(%rax),%rbx.
    int32_t thread_offset = operand_between(code, "\x64\x48\x8b\x04\x25", "\x48\x8b\x58\x30");
    if (thread_offset == 0) {
        thread_offset = operand_between(code, "\x48\xc7\xc1", "\x64\x48\x8b\x01\x48\x8b\x58\x30");
    }
    // mov 0x30(%rax),%rbx; mov n(%rbx),%rax
    const int32_t running_offset = operand_between(code, "\x48\x8b\x58\x30\x48\x8b\x83", "");
    if (view.machine() != EM_X86_64 || thread_offset == 0 || running_offset <= 0) {
        return {};
    }
    // Without C, Go sets up its thread pointer by itself.
    const bool has_cgo = std::ranges::count(view.segments(), PT_TLS, &ecap::ElfSegment::type) != 0;
    return {thread_offset, static_cast<uint32_t>(running_offset), find_vdso_offset(table, view),
            has_cgo};
}

// mov %rax,n(%r14), or through a copy of that register.
uint32_t find_labels_offset(std::string_view code) {
    constexpr uint32_t kMostOffset = 1024;
    code = code.substr(0, kSwitchCodeBytes / 2);
    for (size_t at = 0; at < code.size(); ++at) {
        ecap::ByteReader reader(code, at);
        const bool is_store =
            (reader.u8() & 0xfe) == 0x48 && reader.u8() == 0x89 && (reader.u8() & 0xf8) == 0x80;
        if (const uint32_t offset = reader.u32(); is_store && offset < kMostOffset) {
            return offset;
        }
    }
    return 0;
}

Rule sized_frame(const Arch& arch, uint32_t stack_bytes) {
    return x86::sized_frame(arch, stack_bytes,
                            &arch == &x86::kX86_64 && stack_bytes >= arch.word_bytes);
}

constexpr std::string_view kEntryPoints[] = {"_rt0_amd64_linux", "_rt0_amd64"};

}  // namespace

const Port kX86_64Port{x86::kX86_64, kEntryPoints, sized_frame,
                       switch_rule,  find_layout,  find_labels_offset};
const Port kI386Port{x86::kI386, {}, sized_frame, switch_rule, find_layout, find_labels_offset};

}  // namespace erecord::go
