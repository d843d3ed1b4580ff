// A library that leaks, for scripts to call.

#include <stdlib.h>

void* volatile leaked;

void leak_in_c(void) {
    leaked = malloc(100000);
}
