#pragma once

#define KEPT __attribute__((noinline, used))
#define INLINED static inline __attribute__((always_inline))

int kernel_call(int value);

INLINED int doubled(int value) {
    return kernel_call(value * 2) + 5;
}

INLINED int checked(int value) {
    return doubled(value) ^ kernel_call(1);
}

#ifndef BUILD_NUMBER
#define BUILD_NUMBER 1
#endif
