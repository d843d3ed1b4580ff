#pragma once

#include <elf.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

// The cells of this machine's row in format/elf/elf_machine.cpp.
namespace ecap::arm64 {

inline constexpr uint16_t kElfNumber = EM_AARCH64;
inline constexpr uint64_t kRelativeRelocation = R_AARCH64_RELATIVE;
inline constexpr uint64_t kThreadOffsetRelocation = R_AARCH64_TLS_TPREL;
inline constexpr uint64_t kThreadDescriptorRelocation = R_AARCH64_TLSDESC;
inline constexpr uint64_t kThreadModuleRelocation = R_AARCH64_TLS_DTPMOD;
inline constexpr uint64_t kThreadGapBytes = 16;
inline constexpr size_t kStubAlignment = 4;

std::optional<uint64_t> slot_of_stub(std::string_view code, uint64_t address);

}  // namespace ecap::arm64
