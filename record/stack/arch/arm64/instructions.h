#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

#include "record/stack/arch/arm64/decoder.h"
#include "record/stack/unwind/code_view.h"

// What can be told from a few instructions.
namespace erecord::arm64 {

inline constexpr uint32_t kSystemCall = 0xd4000001;

// `nop`, `bti` and others that older CPUs pass over.
constexpr bool is_hint(uint32_t word) {
    return (word & 0xfffff01f) == 0xd503201f;
}

// mov x8, #number
constexpr uint32_t choose_system_call(uint32_t number) {
    return 0xd2800008 | number << 5;
}

// As those of `Arch`.
std::optional<Call> call_before(CodeView& code, uint64_t return_address);
inline bool follows_call(CodeView& code, uint64_t return_address) {
    return call_before(code, return_address).has_value();
}
bool is_fiber_exit(std::string_view code);
std::vector<Branch> find_branches(std::string_view code, uint64_t address, bool with_calls);

// Whether `jump`, after the instruction `before`, is the last of a PLT stub or a linker's veneer.
bool ends_stub(uint32_t before, const Instruction& jump);
// Whether `code` starts with the trampoline that a signal's handler returns to.
bool is_signal_return(std::string_view code);
// Whether it starts with the call of a new thread's function, and the `exit` that follows.
bool runs_thread_and_exits(std::string_view code);
// Whether it starts with a system call that may return on a new stack.
bool is_clone(std::string_view code);
// Whether the instruction so far into `code` is one of the two after that call. The new thread has
// none of the frame there, and only its registers tell it from its parent.
inline constexpr uint64_t kAfterCloneBytes = 12;
inline bool ends_with_clone(std::string_view code) {
    return is_clone(code) || is_clone(code.substr(std::min<size_t>(code.size(), 4)));
}

}  // namespace erecord::arm64
