// Perl does not run the first statement marker of a block that needs no scope, so the current
// statement may be the `if` around it. Like `caller`, this looks for the op in that statement's
// tree, and takes the line of the last such marker on the way.
#pragma once

#include "bpf/runtime/lasting_objects.h"
#include "bpf/runtime/perl/perl_ops.h"

#define MOST_OPS_PER_STATEMENT 2048
#define MOST_OPS_PER_SAMPLE (2 * MOST_OPS_PER_STATEMENT)

// A search that was put off may succeed in another sample.
enum { SEARCH_TOO_LARGE, SEARCH_PUT_OFF, SEARCH_FOUND, SEARCH_ABSENT };

static __always_inline bool is_op_of_place(struct sample* sample, __u64 address, const __u64* op) {
    const struct perl_place* place = &perl_of(sample)->place;
    return place->is_return
               ? op[OP_NEXT] == place->op && counted_type(sample, OP_TYPE(op)) != PERL_SCOPE
               : address == place->op;
}

static long search_op(__u64 index, struct sample** context) {
    struct sample* sample = *context;
    struct op_search* search = &perl_of(sample)->search;
    __u64* op = walk_of(sample)->table;
    if (!perl_of(sample)->ops_left || !read_op(op, search->op)) {
        search->outcome = SEARCH_PUT_OFF;
        return STEP_DONE;
    }
    perl_of(sample)->ops_left--;
    __u64 sibling = search->is_below_top ? OP_NEXT_SIBLING(op) : 0;
    if (search->is_below_top && OP_TYPE(op) == PERL_NULL_OP &&
        counted_type(sample, op[OP_TARGET]) == PERL_NEXTSTATE) {
        search->line = STATEMENT_LINE(op);
    }
    search->is_below_top = true;
    if (is_op_of_place(sample, search->op, op)) {
        search->outcome = SEARCH_FOUND;
        return STEP_DONE;
    }
    __u64 child = OP_FIRST_CHILD(op);
    __u32 open = search->open;
    if (open >= MOST_OPEN_OPS) {
        return STEP_DONE;
    }
    if (!(child || sibling || open)) {
        search->outcome = SEARCH_ABSENT;
        return STEP_DONE;
    }
    search->op = child ?: sibling;
    if (child && sibling) {
        search->siblings[open % MOST_OPEN_OPS] = sibling;
        search->lines[open % MOST_OPEN_OPS] = search->line;
        search->open++;
    } else if (!search->op) {
        search->op = search->siblings[(open - 1) % MOST_OPEN_OPS];
        search->line = search->lines[(open - 1) % MOST_OPEN_OPS];
        search->open--;
    }
    return STEP_ON;
}
REPEATABLE(search_op, THICK_STEPS);

// Of the walk's place, whose statement has that tree and line. `print` tells the statement from
// others that had its address. 0 where the search does not come to an end.
__noinline __u64 find_perl_line(__u64 tree, __u64 line, __u64 print) {
    struct sample* sample = this_cpu_sample();
    if (!sample || !tree || !perl_of(sample)->place.op) {
        return line;
    }
    struct perl_walk* perl = perl_of(sample);
    __u64 era = era_of_program(sample, print + sample->header.tid);
    __u64 key = key_of_place(&perl->place);
    struct known_object known;
    if (recall(era, key, &known)) {
        return known.word;
    }
    struct op_search* search = &perl->search;
    search->op = tree;
    search->line = line;
    search->open = search->is_below_top = 0;
    search->outcome = SEARCH_TOO_LARGE;
    repeat(MOST_OPS_PER_STATEMENT, search_op, &sample);
    __u32 outcome = search->outcome;
    if (outcome == SEARCH_PUT_OFF) {
        return 0;
    }
    known = (struct known_object){.word = outcome == SEARCH_FOUND    ? search->line
                                          : outcome == SEARCH_ABSENT ? line
                                                                     : 0};
    keep(era, key, &known);
    return known.word;
}
