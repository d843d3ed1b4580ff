// To be preloaded. It starts a thread that runs no PHP, as some extensions do.
#include <pthread.h>

static void* spin_aside(void* unused) {
    for (volatile unsigned turns = 0;; turns++) {
    }
    return unused;
}

__attribute__((constructor)) static void start(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, spin_aside, NULL);
}
