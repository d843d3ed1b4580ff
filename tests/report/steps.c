// Fixed amounts of work in three functions, which take turns so that a busy machine slows them
// alike. PERCENT scales the work of tuned().
#include <stdlib.h>

#ifndef PERCENT
#define PERCENT 100
#endif

// The asm keeps the compiler from merging the three.
#define WORK(name, steps)                                    \
    __attribute__((noinline, aligned(64))) void name(void) { \
        unsigned long value = 3;                             \
        for (int step = 0; step < (steps); ++step) {         \
            value *= value;                                  \
            __asm__ volatile("# " #name : "+r"(value));      \
        }                                                    \
    }

WORK(tuned, 600 * PERCENT)
WORK(steady, 30011)
WORK(minor, 10007)

int main(int argc, char** argv) {
    for (long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 0; rounds > 0; --rounds) {
        tuned();
        steady();
        minor();
    }
    return 0;
}
