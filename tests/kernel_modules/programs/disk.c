// With queue.c, what a kernel module is made of: code in several sections, symbols that only the
// kernel has, and two static functions of one name.
#include "queue.h"

static KEPT int reset(int value) {
    return kernel_call(value) + 1;
}

KEPT int disk_read(int value) {
    return reset(value) + checked(value);
}

static KEPT __attribute__((section(".init.text"))) int disk_start(void) {
    return checked(3) + 1;
}

int init_module(void) __attribute__((alias("disk_start")));
