// Starts three threads. Each of the four prints its id and its control block, and sleeps a minute.
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

enum { kStartedThreads = 3 };

static void* tell(void* unused) {
    printf("%d %lu\n", gettid(), (unsigned long)pthread_self());
    fflush(stdout);
    sleep(60);
    return unused;
}

int main(void) {
    for (int count = 0; count < kStartedThreads; count++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, tell, NULL) != 0) {
            return 1;
        }
    }
    return tell(NULL) != NULL;
}
