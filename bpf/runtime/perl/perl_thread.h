// Finding the variables of the interpreter that the current thread runs.
#pragma once

#include "bpf/runtime/frames.h"
#include "bpf/runtime/variables.h"
#include "record/stack/runtime/perl/perl_names.h"

#define GLIBC_KEYS_PER_BLOCK 32
// For a stack whose end is not known.
#define USUAL_STACK_BYTES (8ULL << 20)
#define MOST_OPEN_OPS 64

// Where a frame stands: its statement, and the op that it runs or will return to.
struct perl_place {
    __u64 statement;
    __u64 op;
    __u64 is_return;
};

struct op_search {
    __u64 op;
    __u32 line;
    __u32 open;
    // For each op whose children are being searched, its next sibling and the line there.
    __u64 siblings[MOST_OPEN_OPS];
    __u32 lines[MOST_OPEN_OPS];
    __u32 is_below_top;
    __u32 outcome;
};

struct perl_walk {
    __u64 interpreter;
    // Of the frames that are known from earlier samples, or 0.
    __u64 era;
    // Of the next frame.
    struct perl_place place;
    // What it is to be known by in later samples, or 0.
    __u64 frame_key;
    // An XSUB that the next frame has called, or 0.
    __u64 xsub;
    // For the first frame.
    __u64 leaf_flags;
    // The stack of contexts that is being walked, and the one below it.
    __u64 contexts;
    __u64 next_stack;
    __s32 index;
    __s32 last_call_index;
    __u32 stack_type;
    // `place` is still the interpreter's own, which changes at other moments than the contexts do.
    __u8 is_at_leaf;
    __u8 is_place_in_doubt;
    __u8 has_passed_text;
    __u8 files_brought;
    __u32 ops_left;
    // Beside the walk's `new_code`.
    __u64 new_files[MOST_NEW_CODES];
    __u64 text[PERL_TEXT_WORDS];
    struct op_search search;
};
_Static_assert(sizeof(struct perl_walk) <= OWN_WORDS * sizeof(__u64), "");

static __always_inline struct perl_walk* perl_of(struct sample* sample) {
    return (void*)walk_of(sample)->own;
}

static __always_inline const struct perl_layout* layout_of(const struct sample* sample) {
    return (const void*)&sample->second_stack.layout;
}

static __always_inline bool is_threaded(const struct sample* sample) {
    return layout_of(sample)->thread_key != 0;
}

static __always_inline __u64 address_of_global(const struct sample* sample, __u32 global) {
    return address_of_variable(layout_of(sample)->load_bias + global);
}

__noinline __u64 read_perl_variable(__u64 variable) {
    struct sample* sample = this_cpu_sample();
    if (!sample || variable >= PERL_VARIABLES) {
        return 0;
    }
    __u32 place = layout_of(sample)->variables[variable];
    return read_word(is_threaded(sample) ? perl_of(sample)->interpreter + place
                                         : address_of_global(sample, place));
}

// glibc keeps a count before each value. musl's table lies where glibc keeps zeros.
static __always_inline __u64 read_value_of_key(__u64 thread, __u64 key) {
    __u64 musl_keys = read_word(thread + MUSL_KEYS);
    if (may_be_object(musl_keys)) {
        return read_word(musl_keys + key * sizeof(__u64));
    }
    __u64 block = read_word(thread + GLIBC_FIRST_KEYS + key / GLIBC_KEYS_PER_BLOCK * sizeof(__u64));
    return block ? read_word(block + (key % GLIBC_KEYS_PER_BLOCK * 2 + 1) * sizeof(__u64)) : 0;
}

// The buffer that an exception would jump to lies on the stack of the thread that runs Perl.
static __always_inline bool is_on_own_stack(const struct sample* sample, __u64 buffer) {
    const struct walk* native = &sample->walk;
    return buffer - native->sp <
           (native->stack_end ? native->stack_end - native->sp : USUAL_STACK_BYTES);
}

static __always_inline __u64 read_buffer_of(struct sample* sample, __u64 interpreter) {
    perl_of(sample)->interpreter = interpreter;
    return may_be_object(interpreter) || !is_threaded(sample) ? read_perl_variable(PERL_TOP_ENV)
                                                              : 0;
}

// A thread may hold an interpreter that another runs, and an unthreaded Perl has one for all.
__noinline int find_perl_interpreter(void) {
    struct sample* sample = this_cpu_sample();
    if (!sample) {
        return false;
    }
    const struct perl_layout* layout = layout_of(sample);
    __u64 held = 0;
    if (is_threaded(sample)) {
        __u32 key = read_word(address_of_global(sample, layout->thread_key));
        held = read_value_of_key(sample->second_stack.thread_pointer, key);
    }
    struct perl_walk* perl = perl_of(sample);
    // A stack whose end is unknown may lie just below that of the thread that runs Perl.
    perl->leaf_flags = sample->walk.stack_end ? 0 : FRAME_MAY_BE_OF_OTHER_THREAD;
    __u64 buffer = read_buffer_of(sample, held);
    if (is_on_own_stack(sample, buffer)) {
        return true;
    }
    // While it makes or ends another thread, it holds that one's interpreter.
    if (held) {
        __u64 first = read_word(address_of_global(sample, layout->first_interpreter));
        if (is_on_own_stack(sample, read_buffer_of(sample, first))) {
            return true;
        }
    }
    // A program that embeds Perl may call it with only the first buffer, which links to no other.
    __u64 link = 0;
    perl->interpreter = held;
    perl->leaf_flags = FRAME_MAY_BE_OF_OTHER_THREAD;
    return may_be_object(buffer) && read_user(&link, sizeof(link), buffer) && !link;
}
