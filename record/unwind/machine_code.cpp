#include "record/unwind/machine_code.h"

#include <algorithm>
#include <string_view>

namespace erecord {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kEndBranch = "\xf3\x0f\x1e";
constexpr size_t kEndBranchBytes = 4;
constexpr size_t kLongestCall = 7;
constexpr size_t kDirectCallBytes = 5;

// At these, the return address is on top of the stack.
constexpr std::string_view kFramelessInstructions[] = {
    kEndBranch,
    "\xc3"sv,              // ret
    "\xff\x25"sv,          // a PLT stub's jump
    "\xf2\xff\x25"sv,      // the same with bnd
    "\x48\x83\xec\x08"sv,  // the sub that opens _init and _fini
    "\x55\x48\x89\xe5"sv,  // push and mov of the frame pointer
    "\x55\x89\xe5"sv,
};
constexpr std::string_view kPrologues[] = {"\x55\x48\x89\xe5"sv, "\x55\x89\xe5"sv};
// The compiler may move a few instructions into a prologue, or before it.
constexpr size_t kPrologueBytes = 24;
// Pushes of the registers that a call preserves, and making room on the stack.
constexpr std::string_view kOpenings[] = {
    kEndBranch,   "\x53"sv,     "\x55"sv,         "\x56"sv,         "\x57"sv,
    "\x41\x54"sv, "\x41\x55"sv, "\x41\x56"sv,     "\x41\x57"sv,     "\x48\x83\xec"sv,
    "\x48\x81\xec"sv};
// glibc ends the unwind data of clone and clone3 before the system call that returns twice.
constexpr std::string_view kAfterClone = "\x0f\x05\x48\x85\xc0\x7c"sv;

bool starts_with_any(std::string_view code, std::span<const std::string_view> patterns) {
    return std::ranges::any_of(patterns,
                               [code](auto pattern) { return code.starts_with(pattern); });
}

std::string_view bytes_at(CodeView& code, uint64_t address) {
    const Mapping* mapping = code.find(address);
    UnwindTable* table = mapping ? code.table(*mapping) : nullptr;
    return table ? table->code(mapping->to_file_offset(address)).substr(0, mapping->end - address)
                 : std::string_view();
}

bool has_unwind_data(CodeView& code, uint64_t address) {
    const Mapping* mapping = code.find(address);
    UnwindTable* table = mapping ? code.table(*mapping) : nullptr;
    return table && table->find(mapping->to_file_offset(address)).rule;
}

// The length of `call r/m` with this ModRM byte, without prefixes.
size_t indirect_call_bytes(uint8_t modrm, uint8_t sib) {
    const unsigned mode = modrm >> 6;
    const unsigned base = modrm & 7;
    const bool has_sib = mode != 3 && base == 4;
    const bool is_absolute = mode == 0 && (base == 5 || (has_sib && (sib & 7) == 5));
    return 2 + has_sib + (mode == 1 ? 1 : mode == 2 || is_absolute ? 4 : 0);
}

struct Call {
    // 0 for a call through a register, memory or a PLT stub.
    uint64_t target = 0;
};

// The call that `return_address` follows, if it follows one.
std::optional<Call> call_before(CodeView& code, std::optional<uint64_t> return_address) {
    const std::string_view before =
        return_address ? bytes_at(code, *return_address - kLongestCall) : std::string_view();
    if (!return_address || before.size() <= kLongestCall) {
        return std::nullopt;
    }
    if (before[kLongestCall - kDirectCallBytes] == '\xe8') {
        int32_t distance = 0;
        std::memcpy(&distance, &before[kLongestCall - sizeof(distance)], sizeof(distance));
        const uint64_t target = *return_address + distance;
        std::string_view callee = bytes_at(code, target);
        if (callee.starts_with(kEndBranch) && callee.size() > kEndBranchBytes) {
            callee.remove_prefix(kEndBranchBytes);
        }
        if (!callee.empty()) {
            const bool is_stub = callee.starts_with("\xff\x25") ||
                                 callee.starts_with("\xf2\xff\x25") ||
                                 callee.starts_with("\xff\xa3");
            return Call{is_stub ? 0 : target};
        }
    }
    for (size_t length = 2; length <= kLongestCall; ++length) {
        const auto* call = reinterpret_cast<const uint8_t*>(&before[kLongestCall - length]);
        if (call[0] == 0xff && (call[1] >> 3 & 7) == 2 &&
            indirect_call_bytes(call[1], call[2]) == length) {
            return Call{};
        }
    }
    return std::nullopt;
}

// Whether one function ends and another begins: a return, any padding, and then an opening.
bool is_function_boundary(std::string_view code) {
    constexpr std::string_view kPadding = "\x00\x0f\x1f\x2e\x40\x44\x66\x80\x84\x90\xcc"sv;
    if (!code.starts_with('\xc3')) {
        return false;
    }
    return starts_with_any(code.substr(std::min(code.find_first_not_of(kPadding, 1), code.size())),
                           kOpenings);
}

// Where the function that holds `pc` sets up its frame pointer, if it does.
std::optional<uint64_t> find_prologue(CodeView& code, uint64_t pc) {
    constexpr uint64_t kLongestFunction = 16 << 10;
    const Mapping* mapping = code.find(pc);
    const uint64_t first = pc - std::min(pc - mapping->start, kLongestFunction);
    const std::string_view text = bytes_at(code, first);
    const size_t move = text.substr(0, pc - first + 1).rfind("\x89\xe5");
    const size_t push = move == text.npos ? move : text.rfind('\x55', move);
    if (push == text.npos || move - push > kPrologueBytes || has_unwind_data(code, first + push)) {
        return std::nullopt;
    }
    for (size_t at = move; at < pc - first && at < text.size(); ++at) {
        if (is_function_boundary(text.substr(at, 32))) {
            return std::nullopt;
        }
    }
    return first + push;
}

// A function that keeps no frame pointer leaves its caller's in the register, and following that
// would skip the caller. So the frame must be shown to belong to the function that holds `pc`.
bool owns_frame_pointer(CodeView& code, const StackBytes& stack, uint64_t pc, bool is_leaf,
                        uint64_t sp, uint64_t bp) {
    const std::optional<Call> call = call_before(code, stack.read(bp + stack.word_bytes));
    const std::optional<uint64_t> prologue = bp >= sp && call ? find_prologue(code, pc) : std::nullopt;
    if (!call || !prologue || (call->target && *prologue - call->target > kPrologueBytes)) {
        return false;
    }
    // A return address below the frame may mean that `pc` is in a frameless callee after all.
    for (uint64_t slot = sp; slot < bp; slot += stack.word_bytes) {
        const std::optional<Call> closer = call_before(code, stack.read(slot));
        if (closer && (closer->target ? closer->target > *prologue && closer->target <= pc
                                      : is_leaf && slot == sp)) {
            return false;
        }
    }
    return true;
}

struct StockRules {
    explicit StockRules(const Abi& abi)
        : frameless(Rule::stack_pointer(abi, 0)),
          after_push(Rule::stack_pointer(abi, abi.word_bytes, true)),
          frame_pointer(Rule::frame_pointer(abi)) {}

    Rule frameless;
    Rule after_push;
    Rule frame_pointer;
    Rule root = Rule::end(Ending::kComplete);
};

}  // namespace

const Rule* infer_rule(CodeView& code, const Registers& registers, const StackBytes& stack,
                       const Abi& abi, bool pc_is_exact) {
    static const StockRules kWide(kX86_64);
    static const StockRules kNarrow(kI386);
    const StockRules& rules = &abi == &kX86_64 ? kWide : kNarrow;
    const uint64_t pc = registers.get(abi.pc).value_or(0);
    const uint64_t sp = registers.get(abi.sp).value_or(0);
    if (pc_is_exact) {
        const bool is_after_clone = bytes_at(code, pc - 2).starts_with(kAfterClone);
        if (is_after_clone && registers.get(0) == 0) {
            return &rules.root;
        }
        if ((is_after_clone || starts_with_any(bytes_at(code, pc), kFramelessInstructions)) &&
            call_before(code, stack.read(sp))) {
            return &rules.frameless;
        }
        if (starts_with_any(bytes_at(code, pc - 1), kPrologues) &&
            call_before(code, stack.read(sp + abi.word_bytes))) {
            return &rules.after_push;
        }
    }
    const std::optional<uint64_t> bp = registers.get(abi.bp);
    return bp && owns_frame_pointer(code, stack, pc - !pc_is_exact, pc_is_exact, sp, *bp) ? &rules.frame_pointer
                                                                             : nullptr;
}

}  // namespace erecord
