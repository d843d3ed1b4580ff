// What the recorder lends to a walker that it runs by itself. Valid as C and as C++.
#pragma once

#include "bpf/core/core_wire.h"

#define LASTING_BUCKET_WORDS 8
#define MOST_HELD_STORES 4096

struct held_store {
    __u64* place;
    __u64 word;
};

struct walker_host {
    const struct settings* settings;
    // With room for its words. `copy` has its registers.
    struct sample* sample;
    // LASTING_BUCKETS buckets, for all CPUs.
    __u64* lasting;
    // Gives as many bytes as can be read, from the start.
    __u64 (*read)(void* thread, void* to, __u64 bytes, __u64 address);
    void* thread;
    // What the walk would tell later ones. The recorder makes them once it knows the walk to be
    // good.
    __u64 store_count;
    struct held_store stores[MOST_HELD_STORES];
};
