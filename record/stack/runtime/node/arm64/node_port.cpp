#include "record/stack/runtime/node/arm64/node_port.h"

#include "record/stack/arch/arm64/conventions.h"
#include "record/stack/arch/arm64/decoder.h"
#include "record/stack/arch/arm64/inferred_rules.h"
#include "record/stack/runtime/node/leaf_search.h"

namespace erecord::node {
namespace {

using arm64::Instruction;
using arm64::kInstructionBytes;
using arm64::word_of;
using Kind = Instruction::Kind;

// It takes the table's address with `adr`, into any register but the link register.
bool ends_switch(CodeView& code, uint64_t end) {
    constexpr size_t kReach = 5;
    const std::string_view before = code.bytes_at(end - kReach * kInstructionBytes);
    bool has_table = false;
    for (size_t index = 0; index + 1 < kReach; ++index) {
        const uint32_t word = word_of(before, index);
        const Instruction instruction = Instruction::decode(word);
        has_table = ((word & 0x9f000000) == 0x10000000 && instruction.first != arm64::kLink) ||
                    (has_table && instruction.kind <= Kind::kStore);
    }
    return has_table;
}

LeafFrame examine_leaf(CodeView& code, const Cursor& leaf, LeafPlace place) {
    return search_leaf(code, leaf, place, {ends_switch});
}

uint32_t measure_prologue(CodeView& code, uint64_t start) {
    for (uint32_t bytes = 0; bytes < kMostPrologueInstructions * kInstructionBytes;) {
        const Instruction next = Instruction::decode(word_of(code.bytes_at(start + bytes)));
        bytes += kInstructionBytes;
        if (next.kind == Kind::kAdd && next.first == arm64::kFp) {
            return bytes;
        }
    }
    return 0;
}

std::vector<std::pair<uint64_t, uint64_t>> find_far_jumps(std::string_view code) {
    std::vector<std::pair<uint64_t, uint64_t>> jumps;
    for (uint64_t at = 0; at + kInstructionBytes <= code.size(); at += kInstructionBytes) {
        const Instruction jump = Instruction::decode(word_of(code.substr(at)));
        if ((jump.kind == Kind::kJump || jump.kind == Kind::kBranch) && jump.offset > 0) {
            jumps.emplace_back(at + kInstructionBytes, at + jump.offset);
        }
    }
    return jumps;
}

// Both keep x19 to x28 just above their return address.
void restore_saved(SavingFrame /*kind*/, uint64_t frame, Cursor& caller) {
    uint64_t slot = frame + arm64::kWord;
    for (unsigned number = 19; number < arm64::kFp; ++number) {
        caller.registers.set(number, caller.stack.read(slot += arm64::kWord));
    }
}

}  // namespace

const Port kArm64Port{.arch = arm64::kArm64,
                      .root_register = 26,
                      .root_bias = 256,
                      .bytecode_offset_register = 19,
                      .closure_register = 1,
                      .wasm_instance_register = 7,
                      .mutex_surplus = 8,
                      .examine_leaf = examine_leaf,
                      .measure_prologue = measure_prologue,
                      .find_far_jumps = find_far_jumps,
                      .return_to = arm64::return_from_generated,
                      .restore_saved = restore_saved};

}  // namespace erecord::node
