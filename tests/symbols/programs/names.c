// A library in which only the symbol table and the unwind data tell functions apart.
#include <stdio.h>
#include <stdlib.h>

#include "inner.h"

void tiny(void) {}

static __attribute__((noinline, used)) void hot_static(void) {
    puts("before");
    MARK(static);
}

void calls_static(void) {
    hot_static();
}

static __attribute__((noinline, used)) void a_local(void) {
    MARK(aliases);
}
void b_weak(void) __attribute__((weak, alias("a_local")));
void public_name(void) __attribute__((alias("a_local")));
void __public(void) __attribute__((alias("a_local")));  // NOLINT(bugprone-reserved-identifier)

__attribute__((cold)) void rarely(void);

int has_cold_part(int value) {
    if (value == 42) {
        rarely();
        MARK(cold);
        abort();
    }
    return value + 1;
}

__asm__(".text\n.globl no_size\nno_size: nop\nnop\nnop\nret");

static __attribute__((noinline, used)) void after_assembly(void) {
    MARK(after_assembly);
}
