// Walking CRuby's control frames.

#include "bpf/runtime/frame_window.h"
#include "bpf/runtime/ruby/ruby_code.h"

// Words of a control frame, and those up to an environment pointer.
enum { FRAME_PC, FRAME_SEQUENCE = 2, FRAME_ENVIRONMENT = 4, FRAME_WORDS };
enum { ENVIRONMENT_METHOD, ENVIRONMENT_OUTER, ENVIRONMENT_FLAGS, ENVIRONMENT_WORDS };

#define RUBY_FRAME_KIND(flags) ((flags)&0x7fff0001)
#define RUBY_C_METHOD_FRAME 0x55550001
#define RUBY_RESCUE_FRAME 0x78880001
#define RUBY_DUMMY_FRAME 0x79990001
#define RUBY_FLAG_LOCAL 0x2
#define RUBY_FLAG_FINISH 0x20
#define RUBY_FLAG_C_FRAME 0x80
#define RUBY_TAG_BITS 3ULL
#define MOST_NESTED_BLOCKS 12
#define ENVIRONMENT_BYTES (ENVIRONMENT_WORDS * sizeof(__u64))

static __always_inline __u64 environment_at(__u64 pointer) {
    return (pointer & ~RUBY_TAG_BITS) - ENVIRONMENT_FLAGS * sizeof(__u64);
}

// From the window, or else into the walk's `table`. Null where it cannot be read.
static __always_inline const __u64* read_environment(struct sample* sample, __u64 address) {
    __u64* spare = walk_of(sample)->table;
    return find_in_window(sample, address, ENVIRONMENT_BYTES)
               ?: (read_user(spare, ENVIRONMENT_BYTES, address) ? spare : NULL);
}

// It lies among the values, below that of the frame before, until a closure moves it to the heap.
static __always_inline const __u64* read_own_environment(struct sample* sample, __u64 address) {
    struct ruby_walk* ruby = ruby_of(sample);
    if (address - ruby->values_address < ruby->values_end - ruby->values_address) {
        ruby->values_end = address + ENVIRONMENT_BYTES;
        move_frame_window(ruby->values_address, ruby->values_end);
        ruby->values_end = walk_of(sample)->window_address;
    }
    return read_environment(sample, address);
}

// A block belongs to the method that its outermost environment belongs to.
__noinline __u64 find_method_of_block(__u64 outer) {
    struct sample* sample = this_cpu_sample();
    for (int level = 0; sample && level < MOST_NESTED_BLOCKS; level++) {
        const __u64* environment = read_environment(sample, environment_at(outer));
        if (!environment) {
            break;
        }
        if (environment[ENVIRONMENT_FLAGS] & RUBY_FLAG_LOCAL) {
            return environment[ENVIRONMENT_METHOD];
        }
        outer = environment[ENVIRONMENT_OUTER];
    }
    return 0;
}

// Control frames lie side by side, so one read takes many. Null where that fails.
static __always_inline const __u64* next_control_frame(struct sample* sample) {
    struct interpreter_walk* walk = walk_of(sample);
    struct ruby_walk* ruby = ruby_of(sample);
    __u64 word = ruby->next;
    if (word + FRAME_WORDS > ruby->filled) {
        __u64 bytes = walk->end - walk->frame;
        barrier_var(bytes);
        if (bytes > sizeof(ruby->control_frames)) {
            bytes = sizeof(ruby->control_frames);
        }
        if (!read_user(ruby->control_frames, bytes, walk->frame)) {
            return NULL;
        }
        ruby->filled = bytes / sizeof(__u64);
        word = 0;
    }
    walk->frame += layout_of(sample)->frame_bytes;
    ruby->next = word + layout_of(sample)->frame_bytes / sizeof(__u64);
    barrier_var(word);
    return word <= CONTROL_FRAME_WORDS - FRAME_WORDS ? &ruby->control_frames[word] : NULL;
}

static __always_inline bool find_code(struct sample* sample, __u64 sequence,
                                      struct known_object* code) {
    if (recall(ruby_of(sample)->era, sequence, code)) {
        return true;
    }
    const struct known_object* slot = slot_for(sample, sequence);
    if (!holds(slot, sample, sequence) && !learn_ruby_code(sequence)) {
        return false;
    }
    *code = *slot;
    return true;
}

static __always_inline enum step walk_ruby_frame(struct sample* sample, bool is_leaf) {
    struct interpreter_walk* walk = walk_of(sample);
    if (walk->frame >= walk->end) {
        return end_walk(sample, WALK_COMPLETE);
    }
    const __u64* frame = next_control_frame(sample);
    const __u64* environment =
        frame ? read_own_environment(sample, environment_at(frame[FRAME_ENVIRONMENT])) : NULL;
    // The innermost frame may be only half written.
    if (!environment) {
        return frame && is_leaf ? STEP_ON : end_walk(sample, WALK_BAD_FRAME);
    }
    __u64 flags = environment[ENVIRONMENT_FLAGS];
    __u64 kind = RUBY_FRAME_KIND(flags);
    if (kind == RUBY_DUMMY_FRAME || (flags & RUBY_FLAG_C_FRAME && kind != RUBY_C_METHOD_FRAME)) {
        return STEP_ON;
    }
    __u64 held = flags & RUBY_FLAG_LOCAL ? environment[ENVIRONMENT_METHOD]
                                         : find_method_of_block(environment[ENVIRONMENT_OUTER]);
    struct known_object code;
    __u64 method = recall(ruby_of(sample)->era, held, &code) ? code.word : learn_ruby_method(held);
    __u64 position = 0;
    if (kind == RUBY_C_METHOD_FRAME) {
        code = (struct known_object){};
    } else if (find_code(sample, frame[FRAME_SEQUENCE], &code)) {
        code.word |= (flags & RUBY_FLAG_FINISH ? FRAME_IS_ENTRY : 0) |
                     (kind == RUBY_RESCUE_FRAME ? FRAME_IS_RESCUE : 0);
        position = (frame[FRAME_PC] - code.instructions) / sizeof(__u64);
    } else {
        return is_leaf ? STEP_ON : end_walk(sample, WALK_BAD_FRAME);
    }
    if (walk->frames == 0 && ruby_of(sample)->may_have_idle_loop) {
        code.word |= FRAME_MAY_HAVE_IDLE_LOOP;
    }
    if (!push_frame(sample, code.word, code.print,
                    position < NO_POSITION ? position : NO_POSITION)) {
        return end_walk(sample, WALK_TRUNCATED);
    }
    push_word(sample, method);
    return STEP_ON;
}

__noinline int step_ruby(__u64 index) {
    struct sample* sample = this_cpu_sample();
#pragma nounroll
    for (int i = 0; i < FRAMES_PER_STEP; i++) {
        if (!sample || walk_ruby_frame(sample, (index | i) == 0) == STEP_DONE) {
            return STEP_DONE;
        }
    }
    return STEP_ON;
}

static long ruby_step(__u64 index, void* unused) {
    return as_step(step_ruby((__u32)index));
}
REPEATABLE(ruby_step, THIN_STEPS);

// A loop returns after its entry frame was popped, which until then lies unharmed past the leaf.
__noinline int was_entry_frame(__u64 frame) {
    __u64 environment = read_word(frame + FRAME_ENVIRONMENT * sizeof(__u64));
    return may_be_object(environment) && read_word(environment) & RUBY_FLAG_FINISH;
}

static __always_inline void add_frames(struct sample* sample) {
    struct interpreter_walk* walk = walk_of(sample);
    if (!find_ruby_context(sample)) {
        return;
    }
    __u64 context_address = walk->frame;
    const __u64* context = walk->object;
    walk->frame = context[CONTEXT_FRAME];
    // The outermost frame is a dummy.
    walk->end = context[CONTEXT_STACK] + context[CONTEXT_STACK_WORDS] * sizeof(__u64) -
                layout_of(sample)->frame_bytes;
    // A thread's frames lie in a megabyte near the root of its native stack.
    sample->second_stack.gap_address = (context[CONTEXT_STACK] | (PAGE_BYTES - 1)) + 1;
    sample->second_stack.gap_end = walk->end / PAGE_BYTES * PAGE_BYTES;
    struct ruby_walk* ruby = ruby_of(sample);
    ruby->values_address = context[CONTEXT_STACK];
    ruby->values_end = walk->frame;
    ruby->next = ruby->filled = 0;
    ruby->era = read_ruby_era(sample);
    ruby->may_have_idle_loop = was_entry_frame(walk->frame - layout_of(sample)->frame_bytes);
    sample->header.interpreter_ending = WALK_TRUNCATED;
    // Blocks written in C have frames that no backtrace shows.
    repeat(4 * config.max_depth / FRAMES_PER_STEP + 1, ruby_step, NULL);
    __u64 zjit_entry = layout_of(sample)->zjit_entry;
    if (sample->has_jit && !(zjit_entry && read_word(zjit_entry))) {
        add_memory(context_address, CONTEXT_START_BYTES);
    }
}
