#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ecap {

// Most symbolizer faults mix these up, so they are types of their own.
enum class FileOffset : uint64_t {};
enum class ElfAddress : uint64_t {};  // as linked

template <typename Address>
constexpr uint64_t raw(Address address) {
    return static_cast<uint64_t>(address);
}

// Marks the address of a variable. A frame has it as it is linked, as it may be in no file's bytes.
inline constexpr uint64_t kVariableBit = uint64_t{1} << 62;

// What makes two ELF files the same build. All three are raw bytes.
struct ElfIdentity {
    std::string build_id;
    std::string go_build_id;
    // Only where there is no build_id. It covers the loaded bytes, so stripping keeps it.
    std::string content_hash;

    bool empty() const { return build_id.empty() && go_build_id.empty() && content_hash.empty(); }
    auto operator<=>(const ElfIdentity&) const = default;
};

struct LoadSegment {
    FileOffset offset{};
    ElfAddress address{};
    uint64_t size = 0;

    auto operator<=>(const LoadSegment&) const = default;
};

// The values are those of Module.Kind in capture.proto, which explains them.
enum class ModuleKind { kElf, kVdso, kKernel, kKernelModule, kAnonymous, kInterpreted };

struct Module {
    ModuleKind kind = ModuleKind::kElf;
    std::string path;
    ElfIdentity identity;
    std::vector<LoadSegment> segments;
    std::string image;

    std::optional<ElfAddress> to_elf_address(FileOffset offset) const;
    auto operator<=>(const Module&) const = default;
};

}  // namespace ecap
