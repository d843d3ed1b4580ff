// The symbol `inside` marks an instruction of inner() that is inlined into outer().
static inline __attribute__((always_inline)) void inner(void) {
    __asm__ volatile(".globl inside\ninside: nop");
}

__attribute__((noinline)) void outer(void) {
    __asm__ volatile("nop");
    inner();
}

int main(void) {
    outer();
    return 0;
}
