// A sub that is written in C has no context. The op that calls it tells which it is.
#pragma once

#include "bpf/runtime/perl/perl_code.h"
#include "bpf/runtime/perl/perl_ops.h"

#define MOST_ARGUMENT_OPS 32

static long pass_argument(__u64 index, struct sample** context) {
    __u64* op = walk_of(*context)->table;
    __u64 sibling = OP_NEXT_SIBLING(op);
    return sibling && read_op(op, sibling) ? STEP_ON : STEP_DONE;
}
REPEATABLE(pass_argument, THICK_STEPS);

// Leaves the op that yields the callee in the walk's `table`. It comes after the arguments.
__noinline int read_callee_op(__u64 call) {
    struct sample* sample = this_cpu_sample();
    if (!sample) {
        return false;
    }
    __u64* op = walk_of(sample)->table;
    if (!read_op(op, call) || counted_type(sample, OP_TYPE(op)) != PERL_ENTERSUB ||
        !OP_FIRST_CHILD(op) || !read_op(op, op[OP_OPERAND]) ||
        (!OP_NEXT_SIBLING(op) && !read_op(op, OP_FIRST_CHILD(op)))) {
        return false;
    }
    repeat(MOST_ARGUMENT_OPS, pass_argument, &sample);
    return !OP_NEXT_SIBLING(op) && (OP_TYPE(op) != PERL_NULL_OP || read_op(op, OP_FIRST_CHILD(op)));
}

static __always_inline bool read_head(__u64* head, __u64 value) {
    return may_be_object(value) && read_perl_words(NULL, value, head, VALUE_WORDS);
}

static __always_inline bool is_xsub(struct sample* sample, __u64 value) {
    __u64* head = walk_of(sample)->table;
    return read_head(head, value) && PERL_VALUE_TYPE(head) == PERL_CODE && read_perl_code(value) &&
           CODE_IS_XSUB(walk_of(sample)->object);
}

// The method that was found lies just above the arguments, until the XSUB moves their end or
// overwrites it. So what lies there counts only if it has the name that was called.
__noinline __u64 find_xs_method(__u64 called_name) {
    struct sample* sample = this_cpu_sample();
    __u64 top[2];
    if (!sample || !read_user(top, sizeof(top), read_perl_variable(PERL_STACK_SP))) {
        return 0;
    }
    __u64* head = walk_of(sample)->table;
    bool is_still_on_top = read_head(head, top[0]) && PERL_VALUE_TYPE(head) == PERL_CODE;
    if (is_still_on_top || !is_xsub(sample, top[1]) ||
        !read_head(head, walk_of(sample)->object[CODE_NAME])) {
        return 0;
    }
    // Equal names share their text.
    __u64 text = perl_name_of(NULL, head).text;
    return read_head(head, called_name) && head[VALUE_CONTENT] == text ? top[1] : 0;
}

// `pad` holds the lexical variables of the code that `call` belongs to, and in a threaded build its
// globs and constants too. 0 unless that op is known to call an XSUB.
__noinline __u64 find_xsub(__u64 call, __u64 pad, __u64 is_leaf) {
    struct sample* sample = this_cpu_sample();
    if (!sample || !read_callee_op(call)) {
        return 0;
    }
    __u64* op = walk_of(sample)->table;
    __u64 type = OP_TYPE(op);
    __u64 value = op[OP_OPERAND];
    if (type == PERL_LEXICAL_OP || is_threaded(sample)) {
        value = read_word(pad + (type == PERL_GLOB_OP ? value : op[OP_TARGET]) * sizeof(__u64));
    }
    if (counted_type(sample, type) == PERL_METHOD_NAMED) {
        return is_leaf ? find_xs_method(value) : 0;
    }
    __u64* head = walk_of(sample)->table;
    if ((type != PERL_GLOB_OP && type != PERL_LEXICAL_OP) || !read_head(head, value)) {
        return 0;
    }
    __u64 code = PERL_IS_REFERENCE(head) ? head[VALUE_CONTENT] : 0;
    if (PERL_VALUE_TYPE(head) == PERL_GLOB) {
        code = read_word(head[VALUE_CONTENT] + GLOB_CODE_OFFSET);
    }
    return is_xsub(sample, code) ? code : 0;
}
