#include "record/stack/runtime/node/x86_64/node_port.h"

#include <string_view>
#include <vector>

#include "format/base/byte_reader.h"
#include "record/stack/arch/x86_64/conventions.h"
#include "record/stack/arch/x86_64/decoder.h"
#include "record/stack/runtime/node/leaf_search.h"

namespace erecord::node {
namespace {

using namespace std::string_view_literals;
using State = LeafFrame::State;

constexpr uint64_t kWord = 8;

// As the entry frame pushes them, below its type and a context.
constexpr unsigned kEntrySaves[] = {12, 13, 14, 15, 3};

// A jump through a table comes just after the table's address is taken. A tail call takes none.
bool ends_switch(CodeView& code, uint64_t end) {
    constexpr size_t kReach = 28;
    const std::string_view before = code.bytes_at(end - kReach).substr(0, kReach);
    for (size_t at = 0; at + 2 < before.size(); ++at) {
        if ((before[at] & 0xfb) == 0x48 && before[at + 1] == '\x8d' &&
            (before[at + 2] & 0xc7) == 5) {
            return true;
        }
    }
    return false;
}

// To make room for more arguments, a builtin notes the stack pointer in r8, lowers it, and copies
// the return address and the arguments down.
constexpr std::string_view kLowersStack = "\0\0\0\0\x49\x2b\xe2"sv;
constexpr size_t kCopyLoopBytes = 32;
constexpr unsigned kOldStackRegister = 8;

// The return address is in its old place until an argument overwrites that, and in its new one by
// then.
std::optional<LeafFrame> while_copying_arguments(CodeView& code, const Cursor& leaf) {
    const std::string_view before =
        code.bytes_at(leaf.pc() - kCopyLoopBytes).substr(0, kCopyLoopBytes);
    if (before.find(kLowersStack) == before.npos) {
        return std::nullopt;
    }
    for (const uint64_t slot : {leaf.registers.get(kOldStackRegister).value_or(0), leaf.sp()}) {
        if (const uint64_t pc = leaf.stack.read(slot).value_or(0); code.find(pc)) {
            return LeafFrame{State::kFrameless, pc, leaf.sp()};
        }
    }
    return LeafFrame{State::kLost};
}

LeafFrame examine_leaf(CodeView& code, const Cursor& leaf, LeafPlace place) {
    const std::optional<LeafFrame> found =
        place == LeafPlace::kInBuiltin ? while_copying_arguments(code, leaf) : std::nullopt;
    return found ? *found : search_leaf(code, leaf, place, {ends_switch, kLowersStack.substr(4)});
}

uint32_t measure_prologue(CodeView& code, uint64_t start) {
    uint32_t bytes = 0;
    for (unsigned count = 0; count < kMostPrologueInstructions; ++count) {
        const std::string_view here = code.bytes_at(start + bytes);
        const std::optional<x86::Instruction> next = x86::decode(here);
        if (!next) {
            break;
        }
        bytes += next->length;
        const bool is_call = next->map == x86::Instruction::Map::kPlain &&
                             (next->opcode == 0xe8 || (next->opcode == 0xff && next->reg == 2));
        if (is_call || here.starts_with("\x48\x89\xe5") || here.starts_with("\x48\x8b\xec")) {
            return bytes;
        }
    }
    return 0;
}

std::vector<std::pair<uint64_t, uint64_t>> find_far_jumps(std::string_view code) {
    std::vector<std::pair<uint64_t, uint64_t>> jumps;
    for (size_t at = 0; at + 1 + sizeof(int32_t) <= code.size(); ++at) {
        if (code[at] == '\xe9' ||
            (at != 0 && code[at - 1] == '\x0f' && (code[at] & 0xf0) == 0x80)) {
            const uint64_t end = at + 1 + sizeof(int32_t);
            jumps.emplace_back(end, end + ecap::ByteReader(code, at + 1).read<int32_t>());
        }
    }
    return jumps;
}

// A regular expression leaves the root register alone.
void restore_saved(SavingFrame kind, uint64_t frame, Cursor& caller) {
    if (kind != SavingFrame::kEntry) {
        return;
    }
    uint64_t slot = frame - 2 * kWord;
    for (const unsigned number : kEntrySaves) {
        caller.registers.set(number, caller.stack.read(slot -= kWord));
    }
}

}  // namespace

const Port kX86_64Port{.arch = x86::kX86_64,
                       .root_register = 13,
                       .root_bias = 128,
                       .bytecode_offset_register = 9,
                       .closure_register = 5,
                       .wasm_instance_register = 4,
                       .examine_leaf = examine_leaf,
                       .measure_prologue = measure_prologue,
                       .find_far_jumps = find_far_jumps,
                       .return_to = return_as_told,
                       .restore_saved = restore_saved};

}  // namespace erecord::node
