#include "record/stack/runtime/php/php_functions.h"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <utility>

namespace erecord::php {
namespace {

constexpr std::string_view kClosure = "{closure}";

struct Text {
    std::string bytes;
    uint64_t print = PHP_NO_TEXT_PRINT;
};

std::optional<Text> read_text(TargetMemory& memory, uint64_t address) {
    if (address == 0) {
        return Text{};
    }
    const auto header = memory.object(address, PHP_STRING_HEADER_BYTES);
    auto bytes = header && is_php_string(header->data())
                     ? memory.bytes({address + PHP_STRING_HEADER_BYTES, (*header)[STRING_LENGTH]},
                                    TargetMemory::kMostTextBytes)
                     : std::nullopt;
    if (!bytes) {
        return std::nullopt;
    }
    std::array<__u64, PHP_TAIL_WORDS> tail{};
    bytes->copy(reinterpret_cast<char*>(tail.data()), sizeof(tail),
                bytes->size() - std::min(bytes->size(), sizeof(tail)));
    const uint64_t print = print_of_php_text(tail.data(), bytes->size());
    return Text{std::move(*bytes), print};
}

std::optional<Object> read_fields(TargetMemory& memory, const php_layout& layout,
                                  uint64_t address) {
    const auto common = memory.object(address, COMMON_FUNCTION_WORDS * sizeof(__u64));
    return common && is_user_php_function(common->data())
               ? memory.object(address, user_php_function_bytes(&layout))
               : common;
}

// A closure is "Shop\{closure}" before 8.4, and "{closure:Shop\Cart::total():12}" from then on. The
// name of an anonymous class goes on after a NUL, with where it was declared.
std::string shown_name(const std::string& class_name, const std::string& name) {
    if (name.ends_with(kClosure) || name.starts_with("{closure:")) {
        return std::string(kClosure);
    }
    return class_name.empty() || name.empty()
               ? name
               : class_name.substr(0, class_name.find('\0')) + "::" + name;
}

}  // namespace

std::optional<Code> read_function(TargetMemory& memory, const php_layout& layout,
                                  const WalkedFrame& frame) {
    const std::optional<Object> fields = read_fields(memory, layout, frame.address());
    if (!fields || frame.has(FRAME_FUNCTION_UNREAD)) {
        return std::nullopt;
    }
    const __u64* function = fields->data();
    const uint64_t owner = function[FUNCTION_CLASS];
    const auto name = read_text(memory, function[FUNCTION_NAME]);
    const auto class_name =
        read_text(memory, owner != 0 ? memory.word(owner + PHP_CLASS_NAME_OFFSET) : 0);
    auto file = read_text(memory, php_file(&layout, function));
    if (!name || !class_name || !file || (owner != 0 && class_name->bytes.empty())) {
        return std::nullopt;
    }
    const uint64_t lines = php_lines(&layout, function);
    const uint64_t print =
        frame.has(FRAME_TEXT_UNREAD)
            ? print_of_php_fields(&layout, function)
            : print_of_php_function(lines, name->print, class_name->print, file->print);
    if (print != frame.print) {
        return std::nullopt;
    }
    return Code{.name = shown_name(class_name->bytes, name->bytes),
                .file = std::move(file->bytes),
                .first_line = static_cast<uint32_t>(lines)};
}

WalkedFrame with_line(TargetMemory& memory, const php_layout& layout, WalkedFrame frame) {
    const uint64_t index = std::exchange(frame.line, 0);
    const std::optional<Object> fields = read_fields(memory, layout, frame.address());
    if (!fields || !is_user_php_function(fields->data())) {
        return frame;
    }
    const uint64_t first = field_at(fields->data(), layout.function_instructions);
    const auto instruction =
        memory.object(first + index * PHP_INSTRUCTION_BYTES, PHP_INSTRUCTION_BYTES);
    // Afterwards, to show that the instruction was this function's.
    if (instruction && read_function(memory, layout, frame)) {
        frame.line = static_cast<uint32_t>((*instruction)[INSTRUCTION_LINE]);
        frame.function |= php_inclusion(instruction->data()) << FRAME_INCLUSION_SHIFT;
    }
    return frame;
}

}  // namespace erecord::php
