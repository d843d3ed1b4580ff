// Preloaded, it puts the CPU clock in the place of every hardware counter. Then their programs run
// on a machine without any, though in an interrupt instead of an NMI.
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <sys/syscall.h>

long syscall(long number, ...) {
    va_list list;
    va_start(list, number);
    void* first = va_arg(list, void*);
    long rest[5];
    for (int i = 0; i < 5; i++) {
        rest[i] = va_arg(list, long);
    }
    va_end(list);
    struct perf_event_attr attributes;
    if (number == SYS_perf_event_open &&
        ((struct perf_event_attr*)first)->type == PERF_TYPE_HARDWARE) {
        attributes = *(struct perf_event_attr*)first;
        attributes.type = PERF_TYPE_SOFTWARE;
        attributes.config = PERF_COUNT_SW_CPU_CLOCK;
        first = &attributes;
    }
    long (*next)(long, ...) = dlsym(RTLD_NEXT, "syscall");
    return next(number, first, rest[0], rest[1], rest[2], rest[3], rest[4]);
}
