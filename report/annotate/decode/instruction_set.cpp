#include "report/annotate/decode/instruction_set.h"

#include <fmt/format.h>

#include <charconv>

namespace ereport {

std::optional<uint64_t> parse_displacement(std::string_view text) {
    const bool is_negative = text.starts_with('-');
    text.remove_prefix(is_negative ? 1 : 0);
    const bool is_hexadecimal = text.starts_with("0x");
    text.remove_prefix(is_hexadecimal ? 2 : 0);
    uint64_t number = 0;
    const auto [end, error] =
        std::from_chars(text.begin(), text.end(), number, is_hexadecimal ? 16 : 10);
    if (error != std::errc() || end != text.end()) {
        return std::nullopt;
    }
    return is_negative ? -number : number;
}

std::optional<uint64_t> Instruction::last_number() const {
    return parse_displacement(std::string_view(text).substr(text.find_last_of(" #") + 1));
}

void Instruction::replace_last_number(uint64_t number) {
    text = fmt::format("{} {:#x}", text.substr(0, text.rfind(' ')), number);
}

}  // namespace ereport
