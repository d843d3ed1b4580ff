#include "inner.h"

INLINED void second_inner(void) {
    MARK(second);
}

void second(void) {
    second_inner();
}

// Once the linker drops it, its rows start at address 0, and in a PIE they reach into live code.
void dropped(void) {
    __asm__ volatile(".rept 20000\n.loc 1 999\nnop\n.endr");
}
