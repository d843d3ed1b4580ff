// What a frame's address means in a loadable kernel module. No such address tells where the module
// was loaded.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace ecap {

inline constexpr int kKernelSymbolOffsetBits = 20;

// The address of a symbol's first byte. Captures depend on this hash, which is part of libstdc++'s
// ABI.
inline uint64_t kernel_symbol_address(std::string_view name) {
    return std::hash<std::string_view>()(name) >> 24 << kKernelSymbolOffsetBits;
}

// Whether it is an offset from the start of the module's .text instead, as perf's files have it.
inline bool is_module_text_offset(uint64_t address) {
    return address >> 32 == 0;
}

}  // namespace ecap
