#pragma once

#include <array>
#include <cstring>
#include <string_view>

#include "record/model/ending.h"

namespace erecord {

// An unwind rule that is plain enough for the kernel to follow. The return address lies just below
// the CFA.
struct SimpleRule {
    enum class Kind : uint8_t {
        kNone,
        kSp,           // CFA = sp + offset
        kSpInterrupt,  // the same, and the caller was interrupted rather than calling
        kBp,           // CFA = bp + offset
        kOtherStack,   // the frame lies on another stack, where bp or the detour leads
        kBpIndirect,   // CFA = *(bp - offset), and bp = *bp: a realigned frame
        kSignal,       // sp points at a ucontext
        kEnd,
        kPlantedRoot,  // the end of a fiber, at an address that nothing called
    };
    Kind kind = Kind::kNone;
    int64_t offset = 0;
    // Of the saved bp, below the CFA; 0 for none.
    int64_t bp_distance = 0;
    // Of the return address, likewise; 0 while it is in a link register.
    int64_t pc_distance = sizeof(uint64_t);
    Ending ending = Ending::kComplete;
    // As a runtime's BPF half numbers it, with `offset` as its argument; 0 for none.
    uint8_t detour = 0;
};

// A struct that a runtime's two halves share, as plain words.
template <size_t kWords>
struct RuntimeLayout {
    std::array<uint64_t, kWords> words{};

    template <typename Layout>
    void assign(const Layout& layout) {
        static_assert(sizeof(layout) <= sizeof(words));
        std::memcpy(words.data(), &layout, sizeof(layout));
    }
};

// What a source must know to walk one program's stacks.
struct WalkPlan {
    uint32_t pid = 0;
    // That of its Process.
    uint64_t serial = 0;
    // Its identity as its events tell it; 0 before the first.
    uint64_t start_time = 0;
    uint32_t exec_id = 0;
    // The key of its rules; 0 has its stacks copied.
    uint32_t rules_key = 0;
    bool has_jit = false;
    // For a runtime that runs native code on stacks of its own.
    RuntimeLayout<2> own_stacks;
    // The folder of bpf/runtime that walks its second stack, or empty.
    std::string_view interpreter;
    RuntimeLayout<6> interpreter_layout;
    // New with each interpreter that a process loads or executes. A fork keeps it.
    uint64_t interpreter_family = 0;
    RuntimeLayout<5> labels;
};

class HeapProber;
class KernelWalker;

// The one way back: how the stack stage teaches a source that walks stacks at the event.
class SourceWalker {
public:
    virtual ~SourceWalker() = default;
    // False where the source does not follow that program.
    virtual bool publish(const WalkPlan& plan) = 0;
    // That program has ended, and its pid may be another's by now.
    virtual void withdraw(uint32_t /*pid*/, uint64_t /*serial*/) {}
    // Null where it walks only second stacks.
    virtual KernelWalker* kernel() { return nullptr; }
    // Null where it records no allocations.
    virtual HeapProber* prober() { return nullptr; }
    // Whether it tells which lock a thread waits for.
    virtual bool tells_locks() const { return false; }
};

// One that can walk native stacks too, in the kernel.
class KernelWalker : public SourceWalker {
public:
    // Teaching all of an aligned block of code costs no more than teaching one address of it.
    static constexpr uint64_t kBlockBytes = 64;

    KernelWalker* kernel() final { return this; }
    // Sets the rule for the addresses from `first` to `last`. Returns whether that was news.
    virtual bool teach(uint32_t rules_key, uint64_t first, uint64_t last,
                       const SimpleRule& rule) = 0;
};

}  // namespace erecord
