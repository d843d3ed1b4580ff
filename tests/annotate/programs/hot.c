// Has what annotating must show: inlined code, a cold part, and calls of each kind.
#include "mix.h"

// It needs no C library's headers, so that it builds for any CPU.
int puts(const char* text);
long clock(void);

volatile unsigned long sink;

__attribute__((noinline)) void helper(unsigned long rounds) {
    for (unsigned long i = 0; i < rounds; ++i) {
        sink += i;  // the helper's loop
    }
}

void (*volatile pointer)(unsigned long) = helper;

__attribute__((noinline, cold)) void complain(void) {
    puts("rare");
}

__attribute__((noinline)) unsigned long work(unsigned long rounds) {
    unsigned long sum = 1;
    for (unsigned long i = 0; i < rounds; ++i) {
        sum += mix(sum + i);  // the inlined call
    }
    if (sum == 42) {
        complain();
        sink = sum * clock();
    }
    helper(3 * rounds);  // the direct call
    pointer(rounds);     // the call through a pointer
    __atomic_fetch_add(&sink, 1, __ATOMIC_SEQ_CST);
    return sum + clock();
}

int main(void) {
    while (clock() < 400000) {
        sink = work(100000 + sink % 2);
    }
    return 0;
}
