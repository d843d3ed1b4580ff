// The nodes of Perl's compiled code. A statement is one of them.
#pragma once

#include "bpf/runtime/perl/perl_thread.h"

// Words of an op. What OP_OPERAND holds depends on its type, and the smallest ops lack it.
enum { OP_NEXT, OP_SIBLING, OP_FUNCTION, OP_TARGET, OP_BITS, OP_OPERAND, OP_WORDS };
enum { STATEMENT_FILE = OP_WORDS, STATEMENT_SEQUENCE, STATEMENT_WORDS };

// The types that have the same number in all versions.
enum { PERL_NULL_OP, PERL_GLOB_OP = 7, PERL_LEXICAL_OP = 9 };

#define OP_TYPE(op) ((op)[OP_BITS] & 0x1ff)
#define OP_IS_IN_SLAB(bits) ((bits)&0x400)
#define OP_NEXT_SIBLING(op) ((op)[OP_BITS] & 0x4000 ? (op)[OP_SIBLING] : 0)
#define OP_FIRST_CHILD(op) ((op)[OP_BITS] & 0x40000 ? (op)[OP_OPERAND] : 0)
#define STATEMENT_LINE(op) ((__u32)((op)[OP_BITS] >> 32))

// As a perl_op_type.
static __always_inline __u64 counted_type(const struct sample* sample, __u64 type) {
    return type - layout_of(sample)->entersub;
}

static __always_inline bool read_op(__u64* op, __u64 address) {
    return read_user(op, OP_WORDS * sizeof(__u64), address);
}

// Odd, so that it is no object's address.
static __always_inline __u64 key_of_place(const struct perl_place* place) {
    return mix(mix(0, place->statement), place->op + place->is_return) | 1;
}

// The ops of one sub lie in a chain of slabs, each of which points at the first. 0 for an op that
// belongs to no sub.
__noinline __u64 find_first_slab(__u64 op) {
    struct sample* sample = this_cpu_sample();
    __u64 slot[1 + OP_BITS + 1];
    __u64 address = op - sizeof(__u64);
    if (!sample || !may_be_object(op) || !read_user(slot, sizeof(slot), address) ||
        !OP_IS_IN_SLAB(slot[1 + OP_BITS])) {
        return 0;
    }
    __u64 distance = (__u16)(slot[0] >> 16) * sizeof(__u64) + layout_of(sample)->slab_header_bytes;
    return read_word(address - distance + sizeof(__u64));
}

static __always_inline bool are_of_one_sub(__u64 op, __u64 other) {
    __u64 slab = find_first_slab(op);
    return slab && slab == find_first_slab(other);
}
