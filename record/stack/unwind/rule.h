#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <optional>
#include <vector>

#include "record/model/ending.h"
#include "record/stack/unwind/expression.h"

namespace erecord {

struct Cursor;
struct Rule;

// One of the caller's registers, in memory at a distance from the CFA.
struct SavedRegister {
    uint8_t number = 0;
    int64_t cfa_offset = 0;

    auto operator<=>(const SavedRegister&) const = default;
};

// One that is anywhere else.
struct ComputedRegister {
    uint8_t number = 0;
    Expression value;

    auto operator<=>(const ComputedRegister&) const = default;
};

// A move from one stack to another that only a runtime knows.
struct Detour {
    // Changes the registers, or says why the walk ends.
    std::optional<Ending> (*take)(Cursor& frame, const Rule& rule);
    // They are then the caller's, and the rest of the rule is not applied.
    bool reaches_caller = false;
    // Under which the runtime's BPF half takes it too, or 0.
    uint8_t kernel_number = 0;
};

// How to get from a frame to its caller.
struct Rule {
    enum class Link : uint8_t {
        kCall,
        kSignal,       // this frame is the trampoline, and its caller was interrupted
        kInterrupt,    // the caller was interrupted
        kPlantedRoot,  // a fiber's first function returns here, though nothing called it
        kCatch,        // the C++ runtime is overwriting this frame with the handler's registers
        kStackSwitch,  // the frame pointer may lead to another stack
        kDetour,       // `detour` leads to this frame, or to its caller
    };

    // Set where the walk ends at this frame.
    std::optional<Ending> ending;
    Link link = Link::kCall;
    // From machine code. It leads to a caller only where a call there bears that out.
    bool is_inferred = false;
    // The CFA is a register plus an offset, unless `cfa` computes it.
    uint8_t cfa_register = 0;
    int64_t cfa_offset = 0;
    Expression cfa;
    // Registers that are neither listed nor in the mask `lost` keep their value.
    std::vector<SavedRegister> saved;
    std::vector<ComputedRegister> computed;
    uint64_t lost = 0;
    const Detour* detour = nullptr;
    uint8_t detour_argument = 0;

    static Rule end(Ending ending) { return {.ending = ending}; }

    const SavedRegister* find_saved(unsigned number) const {
        const auto found = std::ranges::find(saved, number, &SavedRegister::number);
        return found == saved.end() ? nullptr : &*found;
    }
    const ComputedRegister* find_computed(unsigned number) const {
        const auto found = std::ranges::find(computed, number, &ComputedRegister::number);
        return found == computed.end() ? nullptr : &*found;
    }
    bool restores(unsigned number) const { return find_saved(number) || find_computed(number); }

    auto operator<=>(const Rule&) const = default;
};

// A rule and the code that it holds for, as distances from the address that was asked about.
struct RuleSpan {
    const Rule* rule = nullptr;
    // Otherwise it was chosen for this sample's registers, and the kernel must not learn it.
    bool holds_for_any_sample = false;
    uint16_t bytes_before = 0;
    // Wide enough to leave no padding after it, with which a copy would stall the walk.
    uint32_t bytes_after = 0;
};

// A rule as a table gives it, for link-time addresses [start, end).
struct Row {
    Rule rule;
    uint64_t start = 0;
    uint64_t end = 0;
};

}  // namespace erecord
