#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "record/stack/runtime/elf_functions.h"
#include "record/stack/runtime/frame_words.h"
#include "record/stack/runtime/name_cache.h"
#include "record/stack/runtime/runtime.h"
#include "record/stack/runtime/target_memory.h"

namespace erecord {

struct InterpretedFrame {
    // Null for a frame that the interpreter's own backtrace leaves out.
    const NamedFrame* name = nullptr;
    // The outermost frame of those that one call of the interpreter's loop runs.
    bool is_entry = false;
};

// For an interpreter that matches its frames to the loops by itself.
struct NativeStack {
    // Leaf first.
    std::span<const UserFrame> frames;
    // For each call of the loop, the index of its frame.
    std::span<const size_t> loops;
    bool is_whole = false;

    // What that loop has called, as far as the next loop. Without any loop, all frames.
    std::span<const UserFrame> under(size_t loop) const {
        return frames.first(loops.empty() ? frames.size() : loops[loop])
            .subspan(loop == 0 ? 0 : loops[loop - 1] + 1);
    }
};

struct InterpretedStack {
    // Leaf first.
    std::vector<InterpretedFrame> frames;
    // The walk reached the root.
    bool is_whole = false;
    // How far above the stack pointer the innermost running loop has a local variable, or 0.
    uint64_t mark_distance = 0;
    // That variable lies in the native frame that the frame pointer ends, if it ends any.
    bool mark_is_under_bp = false;
    // A loop is called before its first frame is linked, and returns after its last is gone.
    bool may_have_idle_loop = false;
    // The interpreter pushes an entry frame first, and calls the loop then.
    bool leaf_may_await_loop = false;
    // A loop without frames may be running those of a subinterpreter that was not found.
    bool has_subinterpreters = false;
    // Some frames were found by a search that the count of loops has to bear out.
    bool is_joined = false;
    // JIT code that the interpreter calls has no name, and only runs these frames.
    bool hides_compiled_code = false;
    // A loop without frames may be anywhere, so whole stacks pair up only if their counts agree.
    bool needs_equal_counts = false;
    // Which loop runs which frames cannot be told.
    bool is_order_unknown = false;
    // This comes in, as `is_whole` does.
    NativeStack native;
};

// The native functions that run an interpreter's frames, at link-time addresses.
struct LoopCode {
    // The one that is called once for each entry frame.
    std::vector<AddressRange> outer;
    // The one that `outer` calls to run the instructions, if they are two.
    std::vector<AddressRange> inner;
    // Its stacks may have a `mark_distance`.
    bool leaves_marks = false;
    // A loop that one of these calls goes on with the frames of the loop before it.
    std::vector<AddressRange> relays;
    // Those that call `outer`, where the interpreter needs to know.
    std::vector<AddressRange> callers;
};

// An Instance whose frames are on a second stack. It names the frames that its BPF half walked.
class Interpreter : public Instance {
public:
    Interpreter* interpreter() final { return this; }

    virtual const LoopCode& loop_code() const = 0;
    // `stack` comes in without frames. What cannot be read for certain is named as unknown.
    // `is_in_jit_code`: JIT code runs or calls the leaf.
    virtual void name_frames(std::span<const uint64_t> words, bool is_in_jit_code,
                             InterpretedStack& stack) = 0;
};

// The two words that every frame opens with.
struct FrameWords {
    uint64_t code;
    uint64_t place;

    uint64_t address() const { return ADDRESS_OF(code); }
    bool has(uint64_t flag) const { return (code & flag) != 0; }
    uint32_t print() const { return place >> 32; }
    uint32_t position() const { return place; }
    NameCache::Key code_key(uint64_t owner) const { return {owner, address(), print()}; }

    // Whether this is the code that BPF saw. The texts are as they lie in memory.
    bool matches(uint64_t fields_print, std::string_view name, std::string_view file) const {
        return print() ==
               static_cast<uint32_t>(
                   has(FRAME_TEXT_UNREAD)
                       ? fields_print
                       : print_with_texts(fields_print, text_print(name), text_print(file)));
    }
};

}  // namespace erecord
