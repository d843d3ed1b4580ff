#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "record/stack/unwind/code_view.h"

// What can be told from x86 machine code without decoding all of it.
namespace erecord::x86 {

inline constexpr std::string_view kEndBranch = "\xf3\x0f\x1e";

bool starts_with_any(std::string_view code, std::span<const std::string_view> patterns);

// The call that `return_address` follows, if it follows one.
std::optional<Call> call_before(CodeView& code, std::optional<uint64_t> return_address);

// Where the function that holds `pc`, in a file, sets up its frame pointer, if it does.
std::optional<uint64_t> find_prologue(CodeView& code, uint64_t pc);

// As Arch::find_branches. Every byte is tried as an opcode.
std::vector<Branch> find_branches(std::string_view code, uint64_t address, bool with_calls);

}  // namespace erecord::x86
