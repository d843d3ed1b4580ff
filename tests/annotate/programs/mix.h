#pragma once

static inline __attribute__((always_inline)) unsigned long mix(unsigned long x) {
    x = x * x % 1000003;  // the division
    return x ^ (x << 7);
}
