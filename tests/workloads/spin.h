// What the workloads share. They spin for CPU time, so a busy machine changes no expected count.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// A function that keeps its own frame and name: never inlined, cloned or merged with its twin.
#ifdef __clang__
#define FRAME __attribute__((noinline, unused))
#else
#define FRAME __attribute__((noipa, unused))
#endif
#define INLINED static inline __attribute__((always_inline))

// Makes the compiler believe that the value, and any memory behind it, is used here.
#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")

INLINED double clock_ms(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

INLINED double thread_cpu_ms(void) {
    return clock_ms(CLOCK_THREAD_CPUTIME_ID);
}

INLINED double wall_ms(void) {
    return clock_ms(CLOCK_MONOTONIC);
}

#define FOR_CPU_MS(ms) for (const double end_ms = thread_cpu_ms() + (ms); thread_cpu_ms() < end_ms;)

INLINED void burn(int rounds) {
    for (int i = 0; i < rounds; i++) {
        KEEP(i);
    }
}

// A thread is charged for time in which its virtual CPU stood still, and no timer fired.
static FRAME void spin(double ms) {
    const double longest_round_ms = 4;
    for (double before = thread_cpu_ms(); ms > 0;) {
        burn(100000);
        const double now = thread_cpu_ms();
        ms -= now - before < longest_round_ms ? now - before : longest_round_ms;
        before = now;
    }
}

INLINED void check(int succeeded, const char* what) {
    if (!succeeded) {
        perror(what);
        exit(1);
    }
}

// The integer argument at `index`, or 0 where there is none.
INLINED int number_at(int argc, char** argv, int index) {
    return index < argc ? (int)strtol(argv[index], NULL, 10) : 0;
}

struct Mode {
    const char* name;
    void (*run)(void);
};
#define MODE(name) \
    { #name, run_##name }

// The function that the first argument names. `modes` ends with a row of zeros.
INLINED void (*choose_mode(const struct Mode* modes, int argc, char** argv))(void) {
    for (; argc > 2 && modes->name; modes++) {
        if (strcmp(argv[1], modes->name) == 0) {
            return modes->run;
        }
    }
    fprintf(stderr, "usage: %s MODE NUMBER...\n", argv[0]);
    exit(2);
}
