#include "record/stack/unwind/stack_scans.h"

#include <elf.h>

#include "record/model/stack_copy.h"
#include "record/stack/unwind/arch.h"
#include "record/stack/unwind/registers.h"

namespace erecord {

namespace {

// A library may keep a word or two above a fiber's stack.
constexpr uint64_t kMostBytesAboveRoot = 16;
constexpr uint64_t kClearBytesAboveRoot = 2 << 10;

// BPF leaves zeros for a page that it could not read.
bool was_page_copied(const StackBytes& stack, uint64_t address, uint64_t page_bytes) {
    const uint64_t page = address / page_bytes * page_bytes;
    for (uint64_t slot = page + page_bytes; slot > page;) {
        if (stack.read(slot -= stack.word_bytes).value_or(0) != 0) {
            return true;
        }
    }
    return false;
}

}  // namespace

// Among its locals is the _Unwind_Context that it made of itself on entry, in which the return
// address follows the CFA.
std::optional<uint64_t> find_thrower(CodeView& code, const Cursor& frame, uint64_t cfa) {
    const StackBytes& stack = frame.stack;
    std::optional<uint64_t> found;
    for (uint64_t slot = frame.sp(); slot < cfa; slot += stack.word_bytes) {
        const std::optional<uint64_t> word = stack.read(slot);
        if (!word) {
            return std::nullopt;
        }
        const auto next = *word == cfa ? stack.read(slot + stack.word_bytes) : std::nullopt;
        if (next && next != found && frame.arch.follows_call(code, *next)) {
            if (found) {
                return std::nullopt;
            }
            found = next;
        }
    }
    return found;
}

bool is_first_frame(const Cursor& frame, uint64_t cfa) {
    const StackBytes& stack = frame.stack;
    if (!frame.arch.has_link_register() || frame.stack_kind == StackKind::kOther ||
        !was_page_copied(stack, cfa - stack.word_bytes, frame.arch.page_bytes)) {
        return false;
    }
    // BPF's copy ends there. Any other goes on with argc and argv.
    const std::optional<uint64_t> count = stack.read(cfa);
    return count ? *count != 0 && stack.read(cfa + stack.word_bytes) > cfa &&
                       stack.read(cfa + (*count + 1) * stack.word_bytes) == 0
                 : frame.stack_kind == StackKind::kOfThread && stack.read(cfa - stack.word_bytes);
}

bool is_planted_zero(CodeView& code, const Cursor& frame, uint64_t cfa) {
    const Arch& arch = frame.arch;
    const StackBytes& stack = frame.stack;
    const bool is_at_page_end = -cfa % arch.page_bytes <= kMostBytesAboveRoot;
    if (frame.stack_kind == StackKind::kOfThread ||
        (frame.stack_kind == StackKind::kUnknown && !is_at_page_end) ||
        !was_page_copied(stack, cfa - stack.word_bytes, arch.page_bytes)) {
        return false;
    }
    // Above an overwritten return address lie those of its callers. So may another fiber's, which
    // cannot be told from them. A process's first stack ends with the kernel's note of its entry.
    uint64_t slot = cfa;
    for (std::optional<uint64_t> word; (word = stack.read(slot)); slot += stack.word_bytes) {
        const uint64_t address = *word & arch.address_mask;
        if (address >= arch.page_bytes && code.find(address) &&
            (arch.follows_call(code, address) || arch.is_fiber_exit(code.bytes_at(address)) ||
             stack.read(slot - stack.word_bytes) == AT_ENTRY)) {
            return false;
        }
    }
    return is_at_page_end || slot >= cfa + kClearBytesAboveRoot;
}

}  // namespace erecord
