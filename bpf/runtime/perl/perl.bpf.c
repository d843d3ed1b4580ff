// Walking Perl's contexts. Each call has one, which holds the place of its caller.

#include "bpf/runtime/frame_window.h"
#include "bpf/runtime/perl/perl_frames.h"
#include "bpf/runtime/perl/perl_xsubs.h"

// Words of a stack of contexts, and of a context.
enum { STACK_CONTEXTS = 1, STACK_BELOW, STACK_TOP = 4, STACK_LAST_CALL, STACK_WORDS };
enum {
    CONTEXT_BITS,
    CONTEXT_STATEMENT = 2,
    CONTEXT_RETURN = 6,
    CONTEXT_PAD = 8,
    CONTEXT_CODE,
    CONTEXT_DEPTH,
    CONTEXT_WORDS = 13
};
#define CONTEXT_BYTES (CONTEXT_WORDS * sizeof(__u64))

enum { STACK_OF_SORT = 3, STACK_OF_MULTICALL = 10 };
enum { SORT_BLOCK, PLAIN_BLOCK = 2, SUB_CALL = 9, FORMAT_CALL, EVAL_CALL, DEFER_BLOCK = 13 };
#define CONTEXT_TYPE(bits) ((bits)&0xf)
#define SUB_IS_MULTICALL 0x10
#define SUB_IS_OF_REGEX 0x40
#define SUB_IS_INLINE 0x80
#define EVAL_IS_BLOCK 0x40
#define EVAL_IS_TRY 0x80

// Loops and blocks have contexts too.
#define MOST_CONTEXTS_PER_FRAME 16

static __always_inline __u64 leaf_flags_by_op(struct sample* sample, __u64 address) {
    __u64* op = walk_of(sample)->table;
    if (!address || !read_user(op, (OP_BITS + 1) * sizeof(__u64), address)) {
        return FRAME_MAY_HAVE_IDLE_LOOP;
    }
    // C code makes up an op on its own stack to call a sub.
    if (!OP_IS_IN_SLAB(op[OP_BITS])) {
        return FRAME_HAS_CALL_FROM_C;
    }
    __u64 type = counted_type(sample, OP_TYPE(op));
    bool is_leaving = type == PERL_LEAVESUB || type == PERL_LEAVESUBLV || type == PERL_RETURN ||
                      type == PERL_LEAVEEVAL || type == PERL_LEAVETRY;
    return is_leaving ? FRAME_MAY_HAVE_IDLE_LOOP : 0;
}

static __always_inline void go_to_caller(struct perl_walk* perl, const __u64* context) {
    perl->place = (struct perl_place){context[CONTEXT_STATEMENT], context[CONTEXT_RETURN], true};
}

// After the XSUB that it has called, if any. Returns a `step`.
__noinline int add_frame(__u64 flags, __u64 code, __u64 file) {
    struct sample* sample = this_cpu_sample();
    if (!sample) {
        return STEP_DONE;
    }
    struct perl_walk* perl = perl_of(sample);
    bool has_room = !perl->xsub || push_perl_frame(PERL_FRAME_OF_KIND(PERL_XSUB), perl->xsub, 0);
    perl->xsub = 0;
    struct known_object known;
    if (file == AT_PLACE && recall_frame(sample, code, &known)) {
        has_room = has_room && push_known_frame(sample, flags, &known);
    } else {
        has_room = has_room && push_perl_frame(flags, code, file);
        perl->frame_key = 0;
    }
    return has_room ? STEP_ON : end_walk(sample, WALK_TRUNCATED);
}

static __always_inline __u64 file_unless_in_doubt(const struct perl_walk* perl) {
    return perl->is_at_leaf && perl->is_place_in_doubt ? 0 : AT_PLACE;
}

// What `judge_leaf` finds, unless it is the file of a sub that stands at no known statement.
#define NOT_BEGUN 2

// A sub's context is there before its first statement runs, and at first holds what an earlier call
// left. `goto` and exceptions change contexts without changing the statement.
__noinline __u64 judge_leaf(__u64 code, __u64 statement_of_caller, __u64 depth_before) {
    struct sample* sample = this_cpu_sample();
    if (!sample || !code) {
        return NOT_BEGUN;
    }
    __u64 statement = perl_of(sample)->place.statement;
    // It is shown as unknown, so it needs no file.
    if (!read_perl_code(code)) {
        return statement != statement_of_caller ? 0 : NOT_BEGUN;
    }
    const __u64* body = walk_of(sample)->object;
    bool is_own = !CODE_IS_XSUB(body) && are_of_one_sub(statement, body[CODE_ROOT]);
    if (statement != statement_of_caller) {
        return is_own ? AT_PLACE : body[CODE_FILE];
    }
    // Only recursion comes back to the caller's statement.
    return is_own && (__u32)body[CODE_DEPTH] == depth_before + 1 &&
                   (depth_before != 0 || CODE_IS_CLOSURE(body))
               ? AT_PLACE
               : NOT_BEGUN;
}

// An XSUB that sets up a callback to repeat saves its op first of all.
static __always_inline __u64 find_repeating_xsub(const __u64* context) {
    __u64 saved =
        read_perl_variable(PERL_SAVESTACK) + (context[CONTEXT_BITS] >> 32) * sizeof(__u64);
    __u64 pad = read_word(context[CONTEXT_PAD] + VALUE_CONTENT * sizeof(__u64));
    return find_xsub(read_word(saved), pad, false);
}

static __always_inline enum step walk_call(struct sample* sample, const __u64* context,
                                           __u64 flags) {
    struct perl_walk* perl = perl_of(sample);
    __u64 bits = context[CONTEXT_BITS];
    __u64 code = 0;
    __u64 file = file_unless_in_doubt(perl);
    if (CONTEXT_TYPE(bits) != EVAL_CALL) {
        code = context[CONTEXT_CODE];
        flags |= (bits & SUB_IS_MULTICALL ? FRAME_IS_REPEATED : 0) |
                 (bits & SUB_IS_OF_REGEX ? FRAME_IS_OPEN_ENDED : 0);
        // A format's context does not count its depth, and a sub that is being left loses its code.
        __u32 depth = CONTEXT_TYPE(bits) == SUB_CALL ? context[CONTEXT_DEPTH] : 0;
        file = perl->is_at_leaf || !code ? judge_leaf(code, context[CONTEXT_STATEMENT], depth)
                                         : AT_PLACE;
    } else if (bits & EVAL_IS_BLOCK) {
        flags |= PERL_FRAME_OF_KIND(PERL_EVAL_BLOCK);
    } else {
        flags |= PERL_FRAME_OF_KIND(PERL_EVAL_TEXT);
        file = perl->place.statement == context[CONTEXT_STATEMENT] ? NOT_BEGUN : file;
    }
    flags |=
        (context[CONTEXT_RETURN] ? 0 : FRAME_ENDS_LOOP) | (file == NOT_BEGUN ? FRAME_IS_HIDDEN : 0);
    perl->xsub = file == AT_PLACE ? perl->xsub : 0;
    enum step step = add_frame(flags, code, file) == STEP_ON ? STEP_ON : STEP_DONE;
    perl->has_passed_text |= PERL_KIND_OF_FRAME(flags) == PERL_EVAL_TEXT && file != NOT_BEGUN;
    perl->is_at_leaf = false;
    // A frame that has not begun may not have its return op yet.
    if (file != NOT_BEGUN || perl->place.statement != context[CONTEXT_STATEMENT]) {
        go_to_caller(perl, context);
    }
    if (flags & FRAME_IS_REPEATED && file == AT_PLACE && perl->stack_type == STACK_OF_MULTICALL &&
        !(bits & SUB_IS_OF_REGEX)) {
        perl->xsub = find_repeating_xsub(context);
    }
    return step;
}

// A call's context that does not count as one is being pushed or popped.
static __always_inline void pass_unlinked_call(struct sample* sample, const __u64* context) {
    struct perl_walk* perl = perl_of(sample);
    if (!perl->is_at_leaf || perl->place.statement == context[CONTEXT_STATEMENT]) {
        return;
    }
    if (perl->leaf_flags & FRAME_MAY_HAVE_IDLE_LOOP) {
        go_to_caller(perl, context);
    } else {
        perl->is_place_in_doubt = true;
    }
}

static __always_inline enum step walk_context(struct sample* sample, const __u64* context,
                                              __s32 index) {
    struct perl_walk* perl = perl_of(sample);
    __u64 bits = context[CONTEXT_BITS];
    __u64 type = CONTEXT_TYPE(bits);
    __u64 flags = index == 0 ? FRAME_IS_FIRST_OF_STACK : 0;
    bool is_call =
        type >= SUB_CALL && type <= EVAL_CALL && !(type == EVAL_CALL && bits & EVAL_IS_TRY);
    if (is_call && index > perl->last_call_index) {
        pass_unlinked_call(sample, context);
        return STEP_ON;
    }
    if (type == DEFER_BLOCK || (type == SUB_CALL && bits & SUB_IS_INLINE) ||
        (type == SORT_BLOCK && index == 0 && perl->stack_type == STACK_OF_SORT)) {
        flags |= PERL_FRAME_OF_KIND(PERL_INLINE_BLOCK) | FRAME_IS_REPEATED | FRAME_IS_OPEN_ENDED |
                 FRAME_IS_HIDDEN;
        return add_frame(flags, 0, 0);
    }
    if (is_call) {
        return walk_call(sample, context, flags);
    }
    // Threads, BEGIN and END blocks start with a call instead.
    if (type == PLAIN_BLOCK && index == 0 && !perl->next_stack) {
        return add_frame(PERL_FRAME_OF_KIND(PERL_MAIN), 0, file_unless_in_doubt(perl));
    }
    return STEP_ON;
}

static __always_inline enum step enter_next_stack(struct sample* sample) {
    struct perl_walk* perl = perl_of(sample);
    __u64* stack = walk_of(sample)->table;
    if (!perl->next_stack) {
        return end_walk(sample, WALK_COMPLETE);
    }
    if (!read_user(stack, STACK_WORDS * sizeof(__u64), perl->next_stack)) {
        return end_walk(sample, WALK_BAD_FRAME);
    }
    perl->contexts = stack[STACK_CONTEXTS];
    perl->next_stack = stack[STACK_BELOW];
    perl->index = stack[STACK_TOP];
    perl->last_call_index = stack[STACK_LAST_CALL];
    perl->stack_type = stack[STACK_LAST_CALL] >> 32;
    return STEP_ON;
}

static __always_inline enum step walk_next_context(struct sample* sample) {
    struct perl_walk* perl = perl_of(sample);
    if (perl->index < 0) {
        return enter_next_stack(sample);
    }
    __s32 index = perl->index--;
    __u64 address = perl->contexts + index * CONTEXT_BYTES;
    const __u64* context = find_in_window(sample, address, CONTEXT_BYTES);
    if (!context && move_frame_window(perl->contexts, address + CONTEXT_BYTES)) {
        context = find_in_window(sample, address, CONTEXT_BYTES);
    }
    return context ? walk_context(sample, context, index) : end_walk(sample, WALK_BAD_FRAME);
}

__noinline int step_perl(void) {
    struct sample* sample = this_cpu_sample();
#pragma nounroll
    for (int i = 0; i < FRAMES_PER_STEP; i++) {
        if (!sample || walk_next_context(sample) == STEP_DONE) {
            return STEP_DONE;
        }
    }
    return STEP_ON;
}

static long perl_step(__u64 index, void* unused) {
    return as_step(step_perl());
}
REPEATABLE(perl_step, THIN_STEPS);

__noinline int begin_perl_walk(void) {
    struct sample* sample = this_cpu_sample();
    if (!sample || !find_perl_interpreter()) {
        return false;
    }
    struct perl_walk* perl = perl_of(sample);
    __u64 statement = read_perl_variable(PERL_CURCOP);
    __u64 op = read_perl_variable(PERL_OP);
    perl->place = (struct perl_place){statement, op, false};
    perl->next_stack = read_perl_variable(PERL_CURSTACKINFO);
    perl->era = find_perl_era();
    perl->frame_key = 0;
    perl->index = -1;
    perl->is_at_leaf = true;
    perl->is_place_in_doubt = perl->has_passed_text = perl->files_brought = 0;
    perl->ops_left = MOST_OPS_PER_SAMPLE;
    perl->leaf_flags |= leaf_flags_by_op(sample, op);
    __u64 xsub = op ? find_xsub(op, read_perl_variable(PERL_CURPAD), true) : 0;
    // The pad changes with the statement, and the op at another moment.
    perl->xsub = xsub && are_of_one_sub(op, statement) ? xsub : 0;
    return true;
}

static __always_inline void add_frames(struct sample* sample) {
    if (begin_perl_walk()) {
        sample->header.interpreter_ending = WALK_TRUNCATED;
        repeat(MOST_CONTEXTS_PER_FRAME / FRAMES_PER_STEP * config.max_depth, perl_step, NULL);
    }
}
