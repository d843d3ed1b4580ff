#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace erecord::node {

// One of the frames that would replace an optimized one, were it deoptimized.
struct TranslatedFrame {
    // Of its SharedFunctionInfo, among the literals.
    uint32_t function = 0;
    // Of its bytecode, among the protected literals. Empty for a builtin.
    std::optional<uint32_t> bytecode;
    uint32_t offset = 0;
};

// The JavaScript frames of the translation at `start`, the outermost first. For Node 24 and later.
// Each instruction takes one of `steps_left`.
std::optional<std::vector<TranslatedFrame>> read_translation(std::string_view all, size_t start,
                                                             size_t& steps_left);

}  // namespace erecord::node
