#pragma once

#include <elf.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

// The cells of this machine's row in format/elf/elf_machine.cpp.
namespace ecap::x86_64 {

inline constexpr uint16_t kElfNumber = EM_X86_64;
inline constexpr uint64_t kRelativeRelocation = R_X86_64_RELATIVE;
inline constexpr uint64_t kThreadOffsetRelocation = R_X86_64_TPOFF64;
inline constexpr uint64_t kThreadDescriptorRelocation = R_X86_64_TLSDESC;
inline constexpr uint64_t kThreadModuleRelocation = R_X86_64_DTPMOD64;
inline constexpr uint64_t kThreadGapBytes = 0;
inline constexpr size_t kStubAlignment = 8;

std::optional<uint64_t> slot_of_stub(std::string_view code, uint64_t address);

}  // namespace ecap::x86_64
