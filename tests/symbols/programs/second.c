#include "inner.h"

INLINED void second_inner(void) {
    MARK(second);
}

void second(void) {
    second_inner();
}

// Once the linker drops it, its rows start at address 0, and in a PIE they reach into live code.
// Only gcc always has a file 1. Whether clang has one depends on the source's path.
#ifndef __clang__
void dropped(void) {
    __asm__ volatile(".rept 20000\n.loc 1 999\nnop\n.endr");
}
#endif
