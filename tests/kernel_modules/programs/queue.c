#include "queue.h"

static KEPT int reset(int value) {
    return kernel_call(value) * 7;
}

KEPT int queue_push(int value) {
    return checked(reset(value)) ^ BUILD_NUMBER;
}

KEPT __attribute__((section(".text.unlikely"))) int queue_fail(int value) {
    return checked(value + 9) * 3;
}
