#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "format/base/byte_reader.h"

namespace erecord {

// Machine code, and where it lies.
struct MachineCode {
    uint64_t start = 0;
    std::string_view bytes;

    uint64_t end() const { return start + bytes.size(); }
    bool contains(uint64_t address) const { return address - start < bytes.size(); }
    // Empty outside it.
    std::string_view from(uint64_t address) const { return ecap::slice(bytes, address - start); }
};

// One step of an instruction that can bear on the stack. Registers go by their DWARF numbers.
struct Move {
    static constexpr uint8_t kNoRegister = 0xff;

    enum class Kind : uint8_t {
        kAdd,               // to = base + number
        kLoad,              // to = *(base + number)
        kStore,             // *(base + number) = to
        kConstant,          // to = number
        kAddRegister,       // to = base + the register of that number
        kSubtractRegister,  // to = base - that
    };

    Kind kind = Kind::kAdd;
    uint8_t to = kNoRegister;
    uint8_t base = kNoRegister;
    int32_t number = 0;
};

// As much of an instruction as tells where its function's frame is, on any CPU.
struct Effect {
    enum class Flow : uint8_t {
        kNext,
        kPadding,
        kBranch,
        kJump,
        kCall,
        kReturn,
        kTrap,
        // A system call from which a new thread goes on, without this frame.
        kClone,
        // No instruction, or one that no function holds.
        kInvalid,
    };
    enum class Way : uint8_t {
        kDirect,
        // Through one fixed word of memory, as to another file's function.
        kSlot,
        kComputed,
    };

    void add(const Move& move) { all_moves.at(move_count++) = move; }
    std::span<const Move> moves() const { return {all_moves.data(), move_count}; }
    bool jumps_directly() const {
        return (flow == Flow::kJump || flow == Flow::kBranch) && way == Way::kDirect;
    }
    bool goes_to_next() const { return flow <= Flow::kBranch || flow == Flow::kCall; }

    uint8_t length = 1;
    Flow flow = Flow::kNext;
    Way way = Way::kDirect;
    uint8_t move_count = 0;
    // What it writes other than by its moves, which come first.
    uint32_t clobbered = 0;
    // Where it goes, or the address of its slot where it tells that.
    uint64_t target = 0;
    std::array<Move, 4> all_moves;
};

}  // namespace erecord
