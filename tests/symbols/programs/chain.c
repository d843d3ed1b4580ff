// Three inlined levels, in three files.
#include <stdlib.h>

#include "middle.h"

INLINED int outer(int value) {
    return middle(value ^ 5) - 2;
}

__attribute__((noinline, used)) int physical(int value) {
    return outer(value) + 1;
}

__attribute__((noinline, used)) void gives_up(void) {
    MARK(before_abort);
    abort();
}

#ifndef EXIT_BASE
#define EXIT_BASE 0
#endif

int main(int argc, char** argv) {
    return physical(argc) + (argv[0] ? EXIT_BASE : 1);
}
