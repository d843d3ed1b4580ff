// chains MS: keeps frame pointers, except in one leaf. It spins in that and in a leaf with a frame.
#include "tests/workloads/spin.h"

static FRAME void nothing(void) {
    __asm__ volatile("");
}

static FRAME void with_frame(void) {
    for (volatile int i = 0; i < 100000; i++) {
    }
    nothing();
}

// One that calls nothing and keeps nothing on the stack gets no frame.
static FRAME __attribute__((optimize("omit-frame-pointer"))) void without_frame(void) {
    for (int i = 0; i < 300000; i++) {
        __asm__ volatile("");
    }
}

static FRAME void middle(void) {
    with_frame();
    without_frame();
}

static FRAME void outer(int ms) {
    FOR_CPU_MS(ms) {
        middle();
    }
}

int main(int argc, char** argv) {
    outer(number_at(argc, argv, 1));
    return 0;
}
