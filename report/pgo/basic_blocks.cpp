#include "report/pgo/basic_blocks.h"

#include <algorithm>
#include <initializer_list>
#include <set>
#include <utility>

namespace ereport {
namespace {

bool starts_with_any(const Instruction& instruction, std::initializer_list<const char*> mnemonics) {
    return std::ranges::any_of(
        mnemonics, [&](const char* mnemonic) { return instruction.text.starts_with(mnemonic); });
}

bool ends_block(const Instruction& instruction) {
    return instruction.flow == Instruction::Flow::kJump ||
           starts_with_any(instruction, {"ret", "ud2", "brk"});
}

}  // namespace

std::vector<BasicBlock> split_into_blocks(std::vector<Instruction> instructions) {
    std::set<uint64_t> targets;
    for (const Instruction& instruction : instructions) {
        if (instruction.flow == Instruction::Flow::kJump && instruction.target) {
            targets.insert(*instruction.target);
        }
    }
    std::vector<BasicBlock> blocks;
    bool starts_block = true;
    for (Instruction& instruction : instructions) {
        starts_block = starts_block || targets.contains(instruction.address);
        if (starts_with_any(instruction, {"nop", "int3"})) {
            continue;
        }
        if (std::exchange(starts_block, ends_block(instruction))) {
            blocks.emplace_back();
        }
        blocks.back().push_back(std::move(instruction));
    }
    return blocks;
}

}  // namespace ereport
