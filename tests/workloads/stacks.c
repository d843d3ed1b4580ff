// stacks MODE MS [N]: spins for MS milliseconds below a known stack, main > run_MODE > ...
#include <alloca.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "spin.h"

static int ms;
static int parameter;
static char source[1 << 18], destination[1 << 18];

static FRAME void run_spin(void) {
    spin(ms);
}

static FRAME void run_memcpy(void) {
    FOR_CPU_MS(ms) {
        for (int i = 0; i < 16; i++) {
            memcpy(destination, source, sizeof source);
            KEEP(destination);
        }
    }
}

static FRAME int compare(const void* left, const void* right) {
    burn(1000);
    return *(const int*)left - *(const int*)right;
}

static FRAME void run_qsort(void) {
    FOR_CPU_MS(ms) {
        int values[32];
        for (int i = 0; i < 32; i++) {
            values[i] = i * 13 % 32;
        }
        qsort(values, 32, sizeof *values, compare);
    }
}

// Below a frame of N KiB.
static FRAME void run_plt(void) {
    KEEP(alloca((size_t)parameter << 10));
    unsigned random = 1;
    FOR_CPU_MS(ms) {
        for (long i = 0; i < 50000; i++) {
            // A CPU that foresees the call may be through the stub before any interrupt.
            random = random * 1664525 + 1013904223;
            if (random >> 31) {
                KEEP(labs(i));
            }
        }
    }
}

static FRAME void run_vdso(void) {
    FOR_CPU_MS(ms) {
        for (int i = 0; i < 5000; i++) {
            struct timespec now;
            clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
        }
    }
}

static FRAME void run_syscall(void) {
    const int zeros = open("/dev/zero", O_RDONLY);
    FOR_CPU_MS(ms) {
        for (int i = 0; i < 16; i++) {
            check(read(zeros, destination, sizeof destination) > 0, "read");
        }
    }
}

// Only one byte is touched, so most pages of the frame are not present.
static FRAME void run_big_frame(void) {
    char locals[100 << 10];
    locals[0] = 1;
    KEEP(locals);
    spin(ms);
}

// N KiB.
static FRAME void run_alloca(void) {
    char* locals = alloca((size_t)parameter << 10);
    locals[0] = 1;
    KEEP(locals);
    spin(ms);
}

static FRAME void run_aligned(void) {
    _Alignas(64) char locals[64] = {0};
    KEEP(locals);
    spin(ms);
}

// With both, gcc finds the frame by a DWARF expression.
static FRAME void run_aligned_alloca(void) {
    _Alignas(64) char locals[64] = {0};
    KEEP(locals);
    KEEP(alloca(ms));
    spin(ms);
}

static FRAME void run_secret(void) {
    char locals[] = "secret-on-stack";
    KEEP(locals);
    spin(ms);
}

// The time goes to a long system call filter, which the kernel compiles as a BPF program.
static FRAME void run_seccomp(void) {
    enum { kLength = 4000 };
    static struct sock_filter filter[kLength];
    for (int i = 0; i < kLength - 1; i++) {
        filter[i] = (struct sock_filter)BPF_STMT(BPF_ALU | BPF_MUL | BPF_K, 3);
    }
    filter[kLength - 1] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
    const struct sock_fprog program = {kLength, filter};
    check(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0, "seccomp");
    FOR_CPU_MS(ms) {
        getppid();
    }
}

static FRAME void* thread_main(void* unused) {
    spin(ms);
    return unused;
}

// N threads.
static FRAME void run_threads(void) {
    pthread_t threads[parameter];
    for (int i = 0; i < parameter; i++) {
        check(pthread_create(&threads[i], NULL, thread_main, NULL) == 0, "pthread_create");
    }
    for (int i = 0; i < parameter; i++) {
        pthread_join(threads[i], NULL);
    }
}

#ifdef __LP64__
// In frames.S. Each but the first calls function(ms).
typedef void Caller(void (*function)(double), double ms);
void traps_at_entry(void);
Caller register_frame, expression_frame, bare_framed, bare_scrambled, bare_frameless;
typedef void Counter(long count);
Counter keeps_scratch, borrows_scratch;
void scratch_frame(long count, Counter* callee);

static FRAME void on_signal(int number) {
    (void)number;
    spin(ms);
    _exit(0);
}

// With N, the handler runs on a stack of its own.
static FRAME void run_signal(void) {
    const stack_t stack = {.ss_sp = destination, .ss_size = sizeof destination};
    const struct sigaction action = {.sa_handler = on_signal,
                                     .sa_flags = parameter ? SA_ONSTACK : 0};
    check(sigaltstack(&stack, NULL) == 0 && sigaction(SIGILL, &action, NULL) == 0, "sigaction");
    traps_at_entry();
}

// The N-th function of frames.S, from a caller that keeps a frame pointer.
static FRAME void run_assembly(void) {
    Caller* const callers[] = {register_frame, expression_frame, bare_framed, bare_scrambled,
                               bare_frameless};
    KEEP(__builtin_frame_address(0));
    callers[parameter](spin, ms);
}

// With N, the callee breaks the promise of its caller's unwind data.
static FRAME void run_scratch(void) {
    FOR_CPU_MS(ms) {
        scratch_frame(1000000, parameter ? borrows_scratch : keeps_scratch);
    }
}
#endif

static const struct Mode kModes[] = {MODE(spin),
                                     MODE(memcpy),
                                     MODE(qsort),
                                     MODE(plt),
                                     MODE(vdso),
                                     MODE(syscall),
                                     MODE(alloca),
                                     MODE(big_frame),
                                     MODE(aligned),
                                     MODE(threads),
                                     MODE(secret),
                                     MODE(seccomp),
                                     MODE(aligned_alloca),
#ifdef __LP64__
                                     MODE(signal),
                                     MODE(assembly),
                                     MODE(scratch),
#endif
                                     {0}};

int main(int argc, char** argv) {
    ms = number_at(argc, argv, 2);
    parameter = number_at(argc, argv, 3);
    choose_mode(kModes, argc, argv)();
    return 0;
}
