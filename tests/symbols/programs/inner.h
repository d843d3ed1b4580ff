// The tests know the lines of this program. A `mark_` label shows them an address.
#define MARK(name) __asm__ volatile("mark_" #name ": nop" ::: "memory")
#define INLINED static inline __attribute__((always_inline))

INLINED int inner(int value) {
    MARK(inner);
    return value * 3;
}
