// chain MS: for MS milliseconds, main calls one, which calls two, and so on up to seven. Each has
// another kind of frame and does next to nothing, so the time goes to entering and leaving them.
#include <alloca.h>

#include "spin.h"

static FRAME long seven(long value) {
    KEEP(value);
    return value;
}

// It needs a frame only now and then.
static FRAME long six(long value) {
    return value % 2 ? value : seven(value) + 1;
}

static FRAME long five(long value) {
    char locals[5000];
    KEEP(locals);
    return six(value) + 1;
}

// It keeps values in the registers that calls preserve.
static FRAME long four(long value) {
    long first = value * 3, second = value * 5, third = value * 7;
    __asm__ volatile("" : "+r"(first), "+r"(second), "+r"(third));
    return five(value) * first + second * third;
}

static FRAME long three(long value) {
    KEEP(alloca(value % 64 + 1));
    return four(value) + 1;
}

static FRAME long two(long value) {
    char locals[40];
    KEEP(locals);
    return three(value) + 1;
}

static FRAME long one(long value) {
    return two(value) + 1;
}

int main(int argc, char** argv) {
    FOR_CPU_MS(number_at(argc, argv, 1)) {
        for (long i = 0; i < 10000; i++) {
            KEEP(one(i));
        }
    }
    return 0;
}
