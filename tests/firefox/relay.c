// One thread runs first(), second() and third() in turn. Another waits for the lock that it holds
// during second(), and then naps three times.
#include <pthread.h>
#include <semaphore.h>
#include <sys/prctl.h>
#include <time.h>

#define APART __attribute__((noipa))

pthread_mutex_t baton = PTHREAD_MUTEX_INITIALIZER;
static sem_t is_held;

static inline __attribute__((always_inline)) void burn(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    const long end_ns = now.tv_sec * 1000000000L + now.tv_nsec + 150000000L;
    while (now.tv_sec * 1000000000L + now.tv_nsec < end_ns) {
        for (volatile int turn = 0; turn < 200000; turn++) {
        }
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    }
}

static APART void first(void) {
    burn();
}

static APART void second(void) {
    pthread_mutex_lock(&baton);
    sem_post(&is_held);
    burn();
    pthread_mutex_unlock(&baton);
}

static APART void third(void) {
    burn();
}

static APART void* follow(void* unused) {
    prctl(PR_SET_NAME, "follower");
    sem_wait(&is_held);
    pthread_mutex_lock(&baton);
    pthread_mutex_unlock(&baton);
    for (volatile int nap = 0; nap < 3; nap++) {
        nanosleep(&(struct timespec){.tv_nsec = 40000000}, NULL);
    }
    return unused;
}

int main(void) {
    pthread_t follower;
    sem_init(&is_held, 0, 0);
    pthread_create(&follower, NULL, follow, NULL);
    first();
    second();
    third();
    return pthread_join(follower, NULL);
}
