// Built for either CPU without a library, for files that are written and not recorded.
#define FRAME __attribute__((noinline))

FRAME void leaf(void) {
    __asm__ volatile("nop\nin_leaf: nop");
}

FRAME void middle(void) {
    leaf();
    __asm__ volatile("after_leaf: nop");
}

FRAME void outer(void) {
    middle();
    __asm__ volatile("after_middle: nop");
}

FRAME void start(void) {
#ifdef __aarch64__
    __asm__ volatile(".cfi_undefined x30");
#else
    __asm__ volatile(".cfi_undefined rip");
#endif
    outer();
    __asm__ volatile("after_outer: nop");
}
