// What both halves know of Perl, and how a sample holds its frames. Valid as C and as C++.
#pragma once

#include "record/stack/runtime/frame_words.h"

// Perl's own names for them begin with PL_.
enum perl_variable {
    PERL_STACK_SP,
    PERL_OP,
    PERL_CURPAD,
    PERL_SAVESTACK,
    PERL_CURCOP,
    PERL_CURSTACKINFO,
    PERL_TOP_ENV,
    PERL_BASETIME,
    PERL_VARIABLES
};

struct perl_layout {
    __u64 load_bias : ADDRESS_BITS;
    // The type of the op that calls a sub. The types in `perl_op_type` are counted from it.
    __u64 entersub : 8;
    // From the start of a slab to where the distances of its ops are measured from.
    __u64 slab_header_bytes : 7;
    // A package keeps its name after its hash's body, rather than after its buckets.
    __u64 has_names_in_body : 1;
    // In a threaded build, offsets in the thread's interpreter. Otherwise globals, as
    // `find_variable` gives them.
    __u32 variables[PERL_VARIABLES];
    // Globals of a threaded build, or 0: the pthread key of interpreters, and the first of them.
    __u32 thread_key;
    __u32 first_interpreter;
};

enum perl_op_type {
    PERL_ENTERSUB,
    PERL_LEAVESUB,
    PERL_LEAVESUBLV,
    PERL_NEXTSTATE = 11,
    PERL_SCOPE = 16,
    PERL_RETURN = 21,
    PERL_METHOD_NAMED = 29,
    PERL_LEAVEEVAL = 162,
    PERL_ENTERTRY,
    PERL_LEAVETRY
};

// The first word holds the glob or sub that has the frame's name, if it is a sub's. The position is
// a line. The third word holds the address of the file's name, under more bits of the fingerprint.
#define WORDS_PER_PERL_FRAME 3
#define PERL_PRINT(print) ((print) & ((1ULL << 48) - 1))

enum perl_frame_kind {
    PERL_SUB,
    PERL_XSUB,
    // A string, or a file that `require` or `do` runs.
    PERL_EVAL_TEXT,
    PERL_EVAL_BLOCK,
    // Part of the frame below that has a loop of its own: a sort, regex or defer block.
    PERL_INLINE_BLOCK,
    PERL_MAIN
};
#define PERL_FRAME_OF_KIND(kind) (FRAME_FIRST_OWN_FLAG * (kind))
#define PERL_KIND_OF_FRAME(word) ((word) / FRAME_FIRST_OWN_FLAG % 8)

// It has no op to return to, so the loop that runs it ends with it.
#define FRAME_ENDS_LOOP (FRAME_FIRST_OWN_FLAG << 3)
// C code has set it up once, and calls a loop for it any number of times.
#define FRAME_IS_REPEATED (FRAME_FIRST_OWN_FLAG << 4)
// Perl starts a new stack of contexts for most callbacks.
#define FRAME_IS_FIRST_OF_STACK (FRAME_FIRST_OWN_FLAG << 5)
// Its name has no package.
#define FRAME_IS_LEXICAL (FRAME_FIRST_OWN_FLAG << 6)
// It runs no statement of its own just now, or `caller` leaves it out.
#define FRAME_IS_HIDDEN (FRAME_FIRST_OWN_FLAG << 7)
// Its code has no op that leaves it, so its last call seems to end a loop too.
#define FRAME_IS_OPEN_ENDED (FRAME_FIRST_OWN_FLAG << 8)
// Of the leaf: C code is calling a sub, which has no frame yet, or none at all if it is an XSUB.
#define FRAME_HAS_CALL_FROM_C (FRAME_FIRST_OWN_FLAG << 9)
// Of the leaf: nothing has shown that this thread is the one that runs the interpreter.
#define FRAME_MAY_BE_OF_OTHER_THREAD (FRAME_FIRST_OWN_FLAG << 10)
