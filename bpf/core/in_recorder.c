#include "bpf/core/in_recorder.h"

#include <string.h>

_Thread_local struct walker_host* this_host;

bool read_user(void* to, __u64 bytes, __u64 address) {
    if (this_host->read(this_host->thread, to, bytes, address) == bytes) {
        return true;
    }
    memset(to, 0, bytes);
    return false;
}

long read_user_text(void* to, __u64 most, __u64 address) {
    char* text = to;
    __u64 got = this_host->read(this_host->thread, text, most, address);
    __u64 length = strnlen(text, got);
    if (length == got && got < most) {
        memset(text, 0, most);
        return -1;
    }
    length -= length == most;
    text[length] = 0;
    return (long)length + 1;
}

void read_saved_registers(__u64* to, __u64 first, __u64 count) {
    static const __u8 saved[] = SAVED_REGISTERS;
    for (__u64 i = 0; i < count; i++) {
        to[i] = first + i < sizeof(saved) ? this_host->sample->copy.registers[saved[first + i]] : 0;
    }
}

// What finds no room is only learnt again.
void store_for_later(__u64* place, __u64 word) {
    if (this_host->store_count < MOST_HELD_STORES) {
        this_host->stores[this_host->store_count++] = (struct held_store){place, word};
    }
}
