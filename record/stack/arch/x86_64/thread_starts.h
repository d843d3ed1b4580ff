#pragma once

#include <cstdint>
#include <string_view>

#include "record/stack/unwind/row_source.h"

// The code that processes and threads begin in, where it has no unwind data.
namespace erecord::x86 {

// So far back from an address may the system call lie that these look for.
inline constexpr size_t kCloneReachBytes = 32;

enum class ClonePlace : uint8_t {
    kNone,
    // In the test of the call's result, where only that tells the new thread from its parent.
    kInTest,
    kInNewThread,
};

// Whether `code` starts with a system call that may return on a new stack.
bool is_clone(std::string_view code);
// Of the instruction that lies kCloneReachBytes into `code`.
ClonePlace place_after_clone(std::string_view code);

// Whether `at` is in the straight run of code that opens at a file's entry point.
bool is_in_entry_code(uint64_t at, uint64_t entry, const SegmentBytes& code, const Arch& arch);

}  // namespace erecord::x86
