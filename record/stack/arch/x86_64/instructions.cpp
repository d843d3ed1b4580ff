#include "record/stack/arch/x86_64/instructions.h"

#include <algorithm>
#include <cstring>

#include "format/base/byte_reader.h"
#include "record/model/mapping.h"

namespace erecord::x86 {
namespace {

using namespace std::string_view_literals;

constexpr size_t kEndBranchBytes = 4;
constexpr size_t kLongestCall = 7;
constexpr size_t kDirectCallBytes = 5;

// The compiler may move a few instructions into a prologue, or before it.
constexpr size_t kPrologueBytes = 24;
// Pushes of the registers that a call preserves, and making room on the stack.
constexpr std::string_view kOpenings[] = {
    kEndBranch,   "\x53"sv,     "\x55"sv,     "\x56"sv,         "\x57"sv,        "\x41\x54"sv,
    "\x41\x55"sv, "\x41\x56"sv, "\x41\x57"sv, "\x48\x83\xec"sv, "\x48\x81\xec"sv};

// The length of `call r/m` with this ModRM byte, without prefixes.
size_t indirect_call_bytes(uint8_t modrm, uint8_t sib) {
    const unsigned mode = modrm >> 6;
    const unsigned base = modrm & 7;
    const bool has_sib = mode != 3 && base == 4;
    const bool is_absolute = mode == 0 && (base == 5 || (has_sib && (sib & 7) == 5));
    return 2 + has_sib + (mode == 1 ? 1 : mode == 2 || is_absolute ? 4 : 0);
}

// Whether one function ends and another begins: traps as padding, or a return and an opening.
bool is_function_boundary(std::string_view code) {
    constexpr std::string_view kPadding = "\x00\x0f\x1f\x2e\x40\x44\x66\x80\x84\x90\xcc"sv;
    if (code.starts_with("\xcc\xcc\xcc\xcc")) {
        return true;
    }
    if (!code.starts_with('\xc3')) {
        return false;
    }
    return starts_with_any(code.substr(std::min(code.find_first_not_of(kPadding, 1), code.size())),
                           kOpenings);
}

}  // namespace

bool starts_with_any(std::string_view code, std::span<const std::string_view> patterns) {
    return std::ranges::any_of(patterns,
                               [code](auto pattern) { return code.starts_with(pattern); });
}

std::optional<Call> call_before(CodeView& code, std::optional<uint64_t> return_address) {
    const std::string_view before =
        return_address ? code.bytes_at(*return_address - kLongestCall) : std::string_view();
    if (!return_address || before.size() <= kLongestCall) {
        return std::nullopt;
    }
    if (before[kLongestCall - kDirectCallBytes] == '\xe8') {
        int32_t distance = 0;
        std::memcpy(&distance, &before[kLongestCall - sizeof(distance)], sizeof(distance));
        const uint64_t target = *return_address + distance;
        std::string_view callee = code.bytes_at(target);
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

std::optional<uint64_t> find_prologue(CodeView& code, uint64_t pc) {
    constexpr uint64_t kLongestFunction = 16 << 10;
    const Mapping* mapping = code.find(pc);
    const uint64_t first = pc - std::min(pc - mapping->start, kLongestFunction);
    const std::string_view text = code.bytes_at(first);
    const size_t move = text.substr(0, pc - first + 1).rfind("\x89\xe5");
    const size_t push = move == text.npos ? move : text.rfind('\x55', move);
    if (push == text.npos || move - push > kPrologueBytes || code.rule_at(first + push)) {
        return std::nullopt;
    }
    for (size_t at = move; at < pc - first && at < text.size(); ++at) {
        if (is_function_boundary(text.substr(at, 32))) {
            return std::nullopt;
        }
    }
    return first + push;
}

std::vector<Branch> find_branches(std::string_view code, uint64_t address, bool with_calls) {
    std::vector<Branch> branches;
    uint8_t before = 0;
    for (size_t end = 1 + sizeof(int32_t); end <= code.size(); ++end) {
        ecap::ByteReader reader(code, end - 1 - sizeof(int32_t));
        const uint8_t opcode = reader.u8();
        const bool is_jump = opcode == 0xe9 || (before == 0x0f && opcode >> 4 == 8);
        if (is_jump || (with_calls && opcode == 0xe8)) {
            branches.push_back({address + end - 1, address + end + reader.read<int32_t>()});
        }
        before = opcode;
    }
    return branches;
}

}  // namespace erecord::x86
