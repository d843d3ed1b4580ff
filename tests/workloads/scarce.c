// Preloaded into the recorder, it fails one call as SCARCE says, and makes the file `fired`:
//   "open N"   the N-th call that would yield a descriptor, with EMFILE
//   "mmap N"   the N-th mmap, with ENOMEM
//   "alloc N"  the N-th malloc, calloc or realloc
//   "libdw N"  the same, of those that libdw calls
// At the end it writes how many such calls there were to the file `calls`.
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <linux/bpf.h>
#include <stdarg.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "spin.h"

static char kind[8];
static long calls, failing_call;
static pid_t recorder;
static long (*next_syscall)(long, ...);
static FILE* (*next_fopen)(const char*, const char*);
static DIR* (*next_opendir)(const char*);

// NOLINTBEGIN(bugprone-reserved-identifier): glibc's own names for its allocator.
void* __libc_malloc(size_t);
void* __libc_calloc(size_t, size_t);
void* __libc_realloc(void*, size_t);
// NOLINTEND(bugprone-reserved-identifier)

__attribute__((constructor)) static void begin(void) {
    next_syscall = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
    next_fopen = (FILE * (*)(const char*, const char*)) dlsym(RTLD_NEXT, "fopen");
    next_opendir = (DIR * (*)(const char*)) dlsym(RTLD_NEXT, "opendir");
    const char* fault = getenv("SCARCE");
    const char* number = fault ? strchr(fault, ' ') : NULL;
    check(number && number - fault < (long)sizeof kind, "SCARCE");
    memcpy(kind, fault, number - fault);
    failing_call = strtol(number, NULL, 10);
    unsetenv("LD_PRELOAD");
    recorder = getpid();
}

static int create(const char* name) {
    return (int)next_syscall(SYS_openat, AT_FDCWD, name, O_WRONLY | O_CREAT | O_TRUNC, 0600);
}

__attribute__((destructor)) static void end(void) {
    recorder = 0;
    dprintf(create("calls"), "%ld\n", calls);
}

static int fails(const char* this_kind) {
    if (strcmp(kind, this_kind) != 0 || getpid() != recorder || ++calls != failing_call) {
        return 0;
    }
    close(create("fired"));
    errno = strcmp(kind, "open") == 0 ? EMFILE : ENOMEM;
    return 1;
}

static int yields_descriptor(long number, long command) {
    return number == SYS_openat || number == SYS_openat2 || number == SYS_pidfd_open ||
           number == SYS_perf_event_open || number == SYS_epoll_create1 ||
           number == SYS_signalfd4 || number == SYS_socketpair ||
           (number == SYS_bpf &&
            (command == BPF_MAP_CREATE || command == BPF_PROG_LOAD || command == BPF_BTF_LOAD ||
             command == BPF_RAW_TRACEPOINT_OPEN || command == BPF_LINK_CREATE));
}

// A listing of processes opens a file for each in one loop. The first few stand for the rest, or
// else a sweep would take longer the more processes a machine has.
static int repeats_listing(long number, const char* path) {
    static int in_a_row;
    const int is_status = number == SYS_openat && fnmatch("/proc/*/stat", path, FNM_PATHNAME) == 0;
    in_a_row = is_status ? in_a_row + 1 : 0;
    return in_a_row > 4;
}

long syscall(long number, ...) {
    long word[6];
    va_list words;
    va_start(words, number);
    for (int i = 0; i < 6; i++) {
        word[i] = va_arg(words, long);
    }
    va_end(words);
    return yields_descriptor(number, (int)word[0]) &&
                   !repeats_listing(number, (const char*)word[1]) && fails("open")
               ? -1
               : next_syscall(number, word[0], word[1], word[2], word[3], word[4], word[5]);
}

#define MODE_AFTER(flags)                \
    va_list words;                       \
    va_start(words, flags);              \
    const int mode = va_arg(words, int); \
    va_end(words)

int openat(int folder, const char* path, int flags, ...) {
    MODE_AFTER(flags);
    return (int)syscall(SYS_openat, folder, path, flags, mode);
}

int open(const char* path, int flags, ...) {
    MODE_AFTER(flags);
    return openat(AT_FDCWD, path, flags, mode);
}

int epoll_create1(int flags) {
    return (int)syscall(SYS_epoll_create1, flags);
}

int signalfd(int fd, const sigset_t* signals, int flags) {
    return (int)syscall(SYS_signalfd4, fd, signals, sizeof(long), flags);
}

int socketpair(int domain, int type, int protocol, int ends[2]) {
    return (int)syscall(SYS_socketpair, domain, type, protocol, ends);
}

FILE* fopen(const char* path, const char* mode) {
    return fails("open") ? NULL : next_fopen(path, mode);
}

DIR* opendir(const char* path) {
    return fails("open") ? NULL : next_opendir(path);
}

void* mmap(void* address, size_t size, int protection, int flags, int fd, off_t offset) {
    return fails("mmap") ? MAP_FAILED
                         : (void*)syscall(SYS_mmap, address, size, (long)protection, (long)flags,
                                          (long)fd, offset);
}

int open64(const char*, int, ...) __attribute__((alias("open")));
FILE* fopen64(const char*, const char*) __attribute__((alias("fopen")));
void* mmap64(void*, size_t, int, int, int, off_t)
__THROW __attribute__((alias("mmap")));

static int allocation_fails(void* caller) {
    Dl_info file;
    const int is_libdw = strcmp(kind, "libdw") == 0 && dladdr(caller, &file) &&
                         strstr(file.dli_fname, "libdw") != NULL;
    return fails(is_libdw ? "libdw" : "alloc");
}

void* malloc(size_t size) {
    return allocation_fails(__builtin_return_address(0)) ? NULL : __libc_malloc(size);
}

void* calloc(size_t count, size_t size) {
    return allocation_fails(__builtin_return_address(0)) ? NULL : __libc_calloc(count, size);
}

void* realloc(void* block, size_t size) {
    return allocation_fails(__builtin_return_address(0)) ? NULL : __libc_realloc(block, size);
}
