// counted PAGES NAPS CALLS [MILLIONS]: that many page faults, context switches, calls of getppid
// and rounds of a loop. Three quarters of each are under `most`, and the rest under `rest`.
// It prints the page faults and context switches that the kernel has charged to it.
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/workloads/spin.h"

static FRAME void touch(long pages) {
    const long page = sysconf(_SC_PAGESIZE);
    char* memory = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    check(memory != MAP_FAILED, "mmap");
    for (long i = 0; i < pages; i++) {
        *(volatile char*)memory = 1;
        madvise(memory, page, MADV_DONTNEED);
    }
}

static FRAME void nap(long times) {
    for (long i = 0; i < times; i++) {
        usleep(100);
    }
}

static FRAME void call(long times) {
    for (long i = 0; i < times; i++) {
        syscall(SYS_getppid);
    }
}

static FRAME void compute(long rounds) {
    burn((int)rounds);
}

INLINED void work(char** counts, long quarters) {
    touch(atol(counts[0]) * quarters / 4);
    nap(atol(counts[1]) * quarters / 4);
    call(atol(counts[2]) * quarters / 4);
    compute(counts[3] ? atol(counts[3]) * 250000 * quarters : 0);
}

static FRAME void most(char** counts) {
    work(counts, 3);
}

static FRAME void rest(char** counts) {
    work(counts, 1);
}

int main(int argc, char** argv) {
    check(argc >= 4, "counted PAGES NAPS CALLS [MILLIONS]");
    most(argv + 1);
    rest(argv + 1);
    struct rusage usage;
    check(getrusage(RUSAGE_SELF, &usage) == 0, "getrusage");
    printf("%ld %ld\n", usage.ru_minflt + usage.ru_majflt, usage.ru_nvcsw + usage.ru_nivcsw);
    return 0;
}
