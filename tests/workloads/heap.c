// heap MODE [GATE]: allocates known amounts. With GATE it makes the file "ready", waits for the
// file GATE, does its work, makes the file "done" and waits for the file "end".

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SITE __attribute__((noinline, noclone))
#define KIB 1024UL
#define MIB (KIB * KIB)
// Of each function of the family, so many blocks are kept and so many freed.
#define EACH 10

static void* volatile last;

static void* used(void* block) {
    if (!block || block == MAP_FAILED) {
        abort();
    }
    return last = block;
}

static uint64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000UL + now.tv_nsec;
}

static void make_file(const char* name) {
    close(open(name, O_CREAT | O_WRONLY, 0666));
}

static void await_file(const char* name) {
    while (access(name, F_OK) != 0) {
        usleep(5000);
    }
}

SITE static void churn_small(int calls) {
    for (int i = 0; i < calls; ++i) {
        free(used(malloc(400)));
    }
}

// It is the first to touch each page that `leak` then keeps.
SITE static void touch_and_free(void) {
    free(memset(used(malloc(2000)), 1, 2000));
}

SITE static void leak(void) {
    memset(used(malloc(1000)), 1, 1000);
}

SITE static void leak_large(void) {
    used(malloc(3 * MIB));
}

static void totals(void) {
    churn_small(20000);
    for (int i = 0; i < 10000; ++i) {
        touch_and_free();
        leak();
    }
    leak_large();
}

#define FAMILY(X)                                                      \
    X(malloc, malloc(1000))                                            \
    X(calloc, calloc(4, 500))                                          \
    X(realloc, realloc(NULL, 3000))                                    \
    X(reallocarray, reallocarray(NULL, 4, 1000))                       \
    X(memalign, memalign(64, 5000))                                    \
    X(aligned_alloc, aligned_alloc(16, 6000))                          \
    X(posix_memalign, posix_memalign(&block, 64, 7000) ? NULL : block) \
    X(valloc, valloc(8000))

#define DEFINE_SITE(name, call)              \
    SITE static void by_##name(void) {       \
        for (int i = 0; i < 2 * EACH; ++i) { \
            void* block = NULL;              \
            block = used(call);              \
            if (i % 2) {                     \
                free(block);                 \
            }                                \
        }                                    \
    }
FAMILY(DEFINE_SITE)

SITE static void* before_growing(void) {
    return used(malloc(500));
}

SITE static void grow(void* block) {
    used(realloc(block, 900 * KIB));
}

SITE static void* for_other_thread(void) {
    return used(malloc(9000));
}

static void* free_it(void* block) {
    free(block);
    return NULL;
}

SITE static char* map_and_trim(void) {
    return used(mmap(NULL, 8 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

SITE static void* map_to_move(void) {
    return used(mmap(NULL, MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

SITE static void move_mapping(void* start, void* over) {
    used(mremap(start, MIB, 2 * MIB, MREMAP_MAYMOVE | MREMAP_FIXED, over));
}

SITE static void* map_to_replace(void) {
    return used(mmap(NULL, 2 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

SITE static void map_no_memory(void) {
    void* reserved = used(mmap(NULL, MIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    used(mremap(reserved, MIB, 64 * MIB, MREMAP_MAYMOVE));
    void* file =
        used(mmap(NULL, MIB, PROT_WRITE, MAP_PRIVATE, open("/proc/self/exe", O_RDONLY), 0));
    used(mremap(file, MIB, 2 * MIB, MREMAP_MAYMOVE));
}

static void family(void) {
#define CALL_SITE(name, call) by_##name();
    FAMILY(CALL_SITE)
    grow(before_growing());
    pthread_t thread;
    pthread_create(&thread, NULL, free_it, for_other_thread());
    pthread_join(thread, NULL);
    char* start = map_and_trim();
    munmap(start + MIB, 2 * MIB);
    munmap(start + 7 * MIB, MIB);
    if (mremap(start + 3 * MIB, MIB, 2 * MIB, 0) != MAP_FAILED) {
        abort();
    }
    move_mapping(map_to_move(), map_to_replace());
    map_no_memory();
}

SITE static void* in_parent(void) {
    return used(malloc(70000));
}

SITE static void in_child(void) {
    used(malloc(30000));
}

// The child frees its copy of the parent's block.
static void forks(void) {
    void* block = in_parent();
    if (fork() == 0) {
        await_file("child");
        free(block);
        in_child();
        _exit(0);
    }
    wait(NULL);
}

SITE static void* for_borrower(void) {
    return used(malloc(50000));
}

static void lends(void) {
    void* volatile block = for_borrower();
    // NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork,bugprone-unsafe-functions)
    if (vfork() == 0) {
        free(block);  // NOLINT(clang-analyzer-unix.Vfork)
        _exit(0);
    }
    wait(NULL);
}

static void executes(void) {
    leak_large();
    execl("/proc/self/exe", "heap", "lends", NULL);
}

// Until the file "stop" is there, brief children do all of the work.
static void spawns(void) {
    while (access("stop", F_OK) != 0) {
        if (fork() == 0) {
            churn_small(2000);
            _exit(0);
        }
        wait(NULL);
    }
}

SITE static void* early(void) {
    return memset(used(malloc(20 * MIB)), 1, 20 * MIB);
}

SITE static void late(void) {
    memset(used(malloc(30 * MIB)), 1, 30 * MIB);
}

SITE static void lasting(void) {
    used(malloc(10 * MIB));
}

static void phases(void) {
    lasting();
    void* block = early();
    make_file("first");
    await_file("second");
    free(block);
    late();
    await_file("third");
}

static void* churn_on_thread(void* unused) {
    churn_small(20000);
    return unused;
}

static void threads(void) {
    pthread_t all[16];
    for (int i = 0; i < 16; ++i) {
        pthread_create(&all[i], NULL, churn_on_thread, NULL);
    }
    for (int i = 0; i < 16; ++i) {
        pthread_join(all[i], NULL);
    }
}

// Until the file "stop" is there. Its blocks live for a while, so some are held at any moment.
static void busy(void) {
    static void* ring[4096];
    for (unsigned i = 0; i % 65536 != 0 || access("stop", F_OK) != 0; ++i) {
        free(ring[i % 4096]);
        ring[i % 4096] = used(malloc(400));
    }
    for (int i = 0; i < 4096; ++i) {
        free(ring[i]);
    }
}

// For benchmarks: it prints the nanoseconds that a malloc and a free take.
static void loop(void) {
    const uint64_t start_ns = now_ns();
    uint64_t pairs = 0;
    do {
        for (int i = 0; i < 10000; ++i, ++pairs) {
            free(used(malloc(64)));
        }
    } while (now_ns() - start_ns < 2000000000);
    printf("%f\n", (double)(now_ns() - start_ns) / (double)pairs);
    fflush(stdout);
}

// Any system call but read, write and exit kills it.
static void confined(void) {
    free(used(malloc(100000)));
    if (prctl(PR_SET_SECCOMP, 1) != 0) {
        abort();
    }
    churn_small(5000);
    syscall(SYS_exit, write(STDOUT_FILENO, "confined\n", 9) != 9);
}

static void starves(void) {
    const struct rlimit limit = {256 * MIB, 256 * MIB};
    void* block = used(malloc(MIB));
    setrlimit(RLIMIT_AS, &limit);
    errno = 0;
    printf("%d ", (last = malloc(1024 * MIB)) ? 0 : errno);
    printf("%d ", (last = realloc(block, 1024 * MIB)) ? 0 : errno);
    printf("%d\n", posix_memalign(&block, 64, 1024 * MIB));
    fflush(stdout);
}

int main(int count, char** words) {
    const struct {
        const char* name;
        void (*run)(void);
    } modes[] = {{"totals", totals},     {"family", family},     {"forks", forks},
                 {"phases", phases},     {"threads", threads},   {"busy", busy},
                 {"confined", confined}, {"starves", starves},   {"loop", loop},
                 {"lends", lends},       {"executes", executes}, {"spawns", spawns}};
    if (count > 2) {
        make_file("ready");
        await_file(words[2]);
        // A dormant sampler wakes within this many bytes.
        free(used(malloc(64 * KIB)));
    }
    for (size_t mode = 0; mode < sizeof(modes) / sizeof(modes[0]); ++mode) {
        if (strcmp(words[1], modes[mode].name) == 0) {
            modes[mode].run();
        }
    }
    if (count > 2) {
        make_file("done");
        await_file("end");
    }
    return 0;
}
