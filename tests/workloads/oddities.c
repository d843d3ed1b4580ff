// oddities MODE N: things that few programs do. N is milliseconds to spin, unless the mode says.
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "spin.h"

static int n;

static void* map_pages(void* at, size_t bytes, int protection) {
    void* pages = mmap(at, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    check(pages != MAP_FAILED, "mmap");
    return pages;
}

// Counts its argument down to zero, and returns.
#ifdef __aarch64__
static const unsigned kCountDown[] = {0xf1000400, 0x54ffffe1, 0xd65f03c0};
#else
static const unsigned char kCountDown[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
#endif

static FRAME void direct_caller(void (*generated)(long)) {
    KEEP(__builtin_frame_address(0));
    generated(1000000);
}

// Generated code with no frame, so the frame pointer is still its caller's.
static FRAME void run_jit(void) {
    void* code = map_pages(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC);
    memcpy(code, kCountDown, sizeof kCountDown);
    __builtin___clear_cache(code, (char*)code + sizeof kCountDown);
    KEEP(__builtin_frame_address(0));
    FOR_CPU_MS(n) {
        direct_caller((void (*)(long))code);
    }
}

static void do_nothing(int number) {
    (void)number;
}

static FRAME void run_signals(void) {
    signal(SIGUSR1, do_nothing);
    FOR_CPU_MS(n) {
        for (int i = 0; i < 100; i++) {
            raise(SIGUSR1);
        }
    }
}

static FRAME void coroutine(void) {
    spin(n);
}

// Its stack is mapped just below the thread's, whose end is no bound for it.
static void* enter_coroutine(void* unused) {
    enum { kStackBytes = 64 << 10 };
    ucontext_t outside, inside;
    getcontext(&inside);
    inside.uc_stack = (stack_t){.ss_sp = map_pages(NULL, kStackBytes, PROT_READ | PROT_WRITE),
                                .ss_size = kStackBytes};
    inside.uc_link = &outside;
    makecontext(&inside, coroutine, 0);
    swapcontext(&outside, &inside);
    return unused;
}

static FRAME void run_coroutine(void) {
    pthread_t thread;
    check(pthread_create(&thread, NULL, enter_coroutine, NULL) == 0, "pthread_create");
    pthread_join(thread, NULL);
}

static void* await_stop(void* unused) {
    while (access("stop", F_OK) != 0) {
        usleep(100000);
    }
    return unused;
}

// Starts threads until the file `stop` appears, and spins when all have ended. Its many mappings
// make /proc slow to read, so threads are born while a recorder attaches.
static FRAME void run_pool(void) {
    enum { kMostThreads = 2000 };
    static pthread_t threads[kMostThreads];
    for (int i = 0; i < 20000; i++) {
        map_pages(NULL, 4096, i % 2 ? PROT_READ : PROT_READ | PROT_WRITE);
    }
    int started = 0;
    for (; started < kMostThreads && access("stop", F_OK) != 0; started++) {
        check(pthread_create(&threads[started], NULL, await_stop, NULL) == 0, "pthread_create");
        usleep(2000);
    }
    spin(n);
    while (started > 0) {
        pthread_join(threads[--started], NULL);
    }
    spin(n);
}

// Maps and unmaps code at N different addresses.
static FRAME void run_remap(void) {
    for (long i = 0; i < n; i++) {
        void* place = (void*)(0x600000000000 + i * 2 * getpagesize());
        munmap(map_pages(place, 4096, PROT_READ | PROT_EXEC), 4096);
        if (i % 100 == 0) {
            usleep(1000);
        }
    }
}

// Its code is in a memfd that gets a size only long after it is mapped.
static FRAME void run_late_memfd(void) {
    const int file = memfd_create("late", 0);
    void* code = mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_SHARED, file, 0);
    check(code != MAP_FAILED, "mmap");
    usleep(500000);
    check(write(file, kCountDown, sizeof kCountDown) > 0, "write");
    FOR_CPU_MS(n) {
        direct_caller((void (*)(long))code);
    }
}

int main(int argc, char** argv) {
    const struct Mode modes[] = {
        MODE(jit), MODE(signals), MODE(coroutine), MODE(pool), MODE(remap), MODE(late_memfd), {0}};
    n = number_at(argc, argv, 2);
    choose_mode(modes, argc, argv)();
    return 0;
}
