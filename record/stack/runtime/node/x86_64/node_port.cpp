#include "record/stack/runtime/node/x86_64/node_port.h"

#include <string_view>
#include <vector>

#include "format/base/byte_reader.h"
#include "record/stack/arch/x86_64/conventions.h"
#include "record/stack/arch/x86_64/decoder.h"
#include "record/stack/arch/x86_64/look_ahead.h"

namespace erecord::node {
namespace {

using namespace std::string_view_literals;
using Event = x86::LookAhead::Event;
using State = LeafFrame::State;

constexpr uint64_t kWord = 8;
constexpr int kMostInstructions = 1000;
constexpr size_t kMostWays = 16;
constexpr int kMostEpilogueInstructions = 10;
constexpr int kMostPrologueInstructions = 40;
// Stands for a stack pointer that depends on the count of arguments. No stack lies there.
constexpr uint64_t kSomewhere = 1 << 16;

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

// The return address lies so many words above the stack pointer that `ahead` has come to.
LeafFrame without_frame(CodeView& code, const Cursor& leaf, const x86::LookAhead& ahead,
                        uint64_t words) {
    const uint64_t slot = ahead.get(x86::kRsp).value_or(0) + words * kWord;
    const uint64_t pc = ahead.word_at(slot).value_or(0);
    if (!code.find(pc)) {
        return {State::kLost};
    }
    return {State::kFrameless, pc, slot > 2 * kSomewhere ? slot + kWord : leaf.sp()};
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

bool is_branch(std::string_view code) {
    return code.size() > 1 &&
           ((code[0] & 0xf0) == 0x70 || (code[0] == '\x0f' && (code[1] & 0xf0) == 0x80));
}

// Follows the code to the first instruction that shows whether it has a frame. Any way that the
// code may take shows the same.
class LeafSearch {
public:
    LeafSearch(CodeView& code, const Cursor& leaf, LeafPlace place)
        : code_(code),
          leaf_(leaf),
          place_(place),
          instructions_left_(is_past() ? kMostEpilogueInstructions : kMostInstructions) {}

    LeafFrame run() {
        LeafFrame found = follow(x86::LookAhead(leaf_));
        while (found.state == State::kLost && !other_ways_.empty()) {
            x86::LookAhead way = std::move(other_ways_.back());
            other_ways_.pop_back();
            way.take_last_branch();
            found = follow(std::move(way));
        }
        return found;
    }

private:
    bool is_past() const { return place_ == LeafPlace::kPastPrologue; }

    // An epilogue would have ended by then, unless it jumps to a builtin.
    bool has_left_sampled_code(uint64_t pc) const {
        return !code_.sampled_at(leaf_.pc()).empty() && code_.find(pc) == code_.find(leaf_.pc());
    }

    LeafFrame follow(x86::LookAhead ahead) {
        while (instructions_left_-- > 0) {
            std::string_view here = code_.sampled_at(ahead.pc());
            if (here.size() < x86::kLongestInstruction) {
                if (is_past() && has_left_sampled_code(ahead.pc())) {
                    break;
                }
                here = code_.bytes_at(ahead.pc());
            }
            if (place_ == LeafPlace::kInBuiltin && here.starts_with(kLowersStack.substr(4))) {
                return without_frame(code_, leaf_, ahead, 0);
            }
            const Event event = ahead.step(here);
            if (event == Event::kLink) {
                return without_frame(code_, leaf_, ahead, 1);
            }
            if (const std::optional<uint64_t> bp = ahead.get(x86::kRbp); bp != leaf_.bp()) {
                return {bp == leaf_.stack.read(leaf_.bp()) ? State::kFramed : State::kLost};
            }
            if (event == Event::kCall && place_ != LeafPlace::kInPrologue) {
                return {State::kFramed};
            }
            if (event == Event::kDeadEnd ||
                (event == Event::kComputedJump && (is_past() || ends_switch(code_, ahead.pc())))) {
                break;
            }
            if (event != Event::kNone && event != Event::kJump) {
                return without_frame(code_, leaf_, ahead, 0);
            }
            if (!ahead.get(x86::kRsp)) {
                ahead.set(x86::kRsp, kSomewhere);
            }
            if (!is_past() && is_branch(here) && other_ways_.size() < kMostWays) {
                other_ways_.push_back(ahead);
            }
        }
        return {is_past() ? State::kFramed : State::kLost};
    }

    CodeView& code_;
    const Cursor& leaf_;
    LeafPlace place_;
    int instructions_left_;
    std::vector<x86::LookAhead> other_ways_;
};

LeafFrame examine_leaf(CodeView& code, const Cursor& leaf, LeafPlace place) {
    const std::optional<LeafFrame> found =
        place == LeafPlace::kInBuiltin ? while_copying_arguments(code, leaf) : std::nullopt;
    return found ? *found : LeafSearch(code, leaf, place).run();
}

uint32_t measure_prologue(CodeView& code, uint64_t start) {
    uint32_t bytes = 0;
    for (int count = 0; count < kMostPrologueInstructions; ++count) {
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

void leave_entry_frame(uint64_t frame, Cursor& caller) {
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
                       .leave_entry_frame = leave_entry_frame};

}  // namespace erecord::node
