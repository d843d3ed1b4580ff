#include "record/stack/runtime/go/arm64/go_port.h"

#include <elf.h>

#include <algorithm>
#include <string_view>

#include "format/elf/elf_view.h"
#include "format/elf/go/go_table.h"
#include "format/elf/module.h"
#include "record/stack/arch/arm64/conventions.h"
#include "record/stack/arch/arm64/decoder.h"
#include "record/stack/runtime/go/arm64/stack_switches.h"
#include "record/stack/runtime/go/go_layout.h"
#include "record/stack/unwind/registers.h"

namespace erecord::go {
namespace {

using arm64::Instruction;
using arm64::kFp;
using arm64::kLink;
using arm64::kPc;
using arm64::kSp;
using arm64::kWord;
using Kind = Instruction::Kind;

// The stack check comes before the prologue.
constexpr size_t kMostBeforePrologue = 16;
constexpr size_t kMostSearched = 64;

// A frame has the return address at its bottom, and the caller's frame pointer just below that.
Rule sized_frame(const Arch&, uint32_t stack_bytes) {
    const int64_t bytes = stack_bytes;
    return bytes == 0 ? arm64::leaf_frame()
                      : Rule{.cfa_register = kSp,
                             .cfa_offset = bytes,
                             .saved = {{kFp, -bytes - kWord}, {kPc, -bytes}}};
}

// Assembly may move the stack pointer by itself, and keep the return address where it likes.
bool has_usual_frame(std::string_view code, uint32_t stack_bytes) {
    for (size_t index = 0; stack_bytes != 0 && index < kMostBeforePrologue; ++index) {
        const Instruction instruction = Instruction::decode(arm64::word_of(code, index));
        if (instruction.writes(kSp)) {
            return instruction.base != kSp ||
                   (instruction.first == kLink && -int64_t{instruction.base_step} == stack_bytes);
        }
    }
    return true;
}

// The signal handler has pushed the link register of the code that it interrupted.
void make_injected(Rule& rule) {
    rule.cfa_offset += arm64::kInjectedBytes;
    for (SavedRegister& saved : rule.saved) {
        saved.cfa_offset -= arm64::kInjectedBytes;
    }
    rule.saved.push_back({kLink, -arm64::kInjectedBytes});
}

std::string_view code_of(std::string_view function, const ecap::GoTable& table,
                         const ecap::ElfView& view) {
    const auto entry = table.runtime_function(function);
    return entry ? view.loaded_at(ecap::raw(*entry)) : "";
}

// Of the first access like that, or 0.
uint32_t offset_of(std::string_view code, Kind kind, uint8_t value, uint8_t base) {
    for (size_t index = 0; index < kMostSearched; ++index) {
        const Instruction found = Instruction::decode(arm64::word_of(code, index));
        if (found.kind == kind && found.first == value && found.base == base) {
            return found.offset;
        }
    }
    return 0;
}

// The linker has put it into a movz or movk of x27. A shared library loads it instead.
int32_t find_thread_offset(std::string_view load_g) {
    constexpr size_t kInstructions = 10;
    for (size_t index = 0; index < kInstructions; ++index) {
        const uint32_t word = arm64::word_of(load_g, index);
        if ((word & 0xdfe0001f) == 0xd280001b) {
            return static_cast<int32_t>(word >> 5 & 0xffff);
        }
    }
    return 0;
}

// The offsets depend on the release and on the linker, so they are read from code that uses them.
go_layout find_layout(const ecap::GoTable& table, const ecap::ElfView& view) {
    constexpr uint8_t kGoroutine = 28;
    const auto code = [&](std::string_view function) { return code_of(function, table, view); };
    const bool has_cgo = std::ranges::count(view.segments(), PT_TLS, &ecap::ElfSegment::type) != 0;
    const go_layout layout{
        .thread_offset = has_cgo ? find_thread_offset(code("runtime.load_g")) : 0,
        .running_offset = offset_of(code("runtime.systemstack"), Kind::kLoad, 6, 4),
        .vdso_offset = offset_of(code("runtime.nanotime1"), Kind::kLoad, 3, 21),
        .has_cgo = has_cgo,
        .link_offset = static_cast<uint16_t>(
            offset_of(code("runtime.morestack"), Kind::kStore, 3, kGoroutine))};
    return layout.link_offset != 0 ? layout : go_layout{};
}

uint32_t find_labels_offset(std::string_view code) {
    for (size_t index = 0; index < kMostSearched / 2; ++index) {
        const Instruction found = Instruction::decode(arm64::word_of(code, index));
        if (found.kind == Kind::kStore && found.first == 0 && found.base != kSp &&
            found.offset > 0) {
            return found.offset;
        }
    }
    return 0;
}

constexpr std::string_view kEntryPoints[] = {"_rt0_arm64_linux"};

}  // namespace

const Port kArm64Port{.arch = arm64::kArm64,
                      .entry_points = kEntryPoints,
                      .sized_frame = sized_frame,
                      .switch_rule = arm64_switch_rule,
                      .find_layout = find_layout,
                      .find_labels_offset = find_labels_offset,
                      .has_usual_frame = has_usual_frame,
                      .make_injected = make_injected};

}  // namespace erecord::go
