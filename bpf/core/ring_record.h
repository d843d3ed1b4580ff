// A record of any size, which is filled where it lies in the ring.
#pragma once

#include "bpf/core/maps.h"

#ifdef FOR_OLD_KERNELS

// Without dynptrs a reservation has a constant size, so a record takes the next of these. The
// verifier follows each.
#define SMALLEST_RECORD_BYTES (3 * PAGE_BYTES)
#define NEXT_RECORD_BYTES(bytes) ((bytes) + (bytes) / 32 * 8)

struct ring_record {
    void* start;
    __u64 bytes;
};

static __always_inline __u64 most_record_bytes(void) {
    return SCRATCH_BYTES(config.word_capacity) + config.copy_limit_bytes;
}

static __always_inline bool reserve_record(struct ring_record* record, __u64 bytes) {
    __u64 size = SMALLEST_RECORD_BYTES;
#pragma nounroll
    while (size < bytes && size < most_record_bytes()) {
        size = NEXT_RECORD_BYTES(size);
    }
    record->bytes = size;
    record->start = bpf_ringbuf_reserve(&ring, size, 0);
    return record->start != NULL;
}

static __always_inline void* part_of_record(struct ring_record* record, __u64 offset, __u64 bytes) {
    barrier_var(offset);
    return offset <= record->bytes - bytes ? record->start + offset : NULL;
}

static __always_inline void write_head(struct ring_record* record, const void* from, __u64 bytes) {
    barrier_var(bytes);
    if (bytes <= record->bytes) {
        bpf_probe_read_kernel(record->start, bytes, from);
    }
}

static __always_inline void write_part(struct ring_record* record, __u64 offset, const void* from,
                                       const __u64 bytes) {
    void* part = part_of_record(record, offset, bytes);
    if (part) {
        bpf_probe_read_kernel(part, bytes, from);
    }
}

static __always_inline void* page_of_record(struct ring_record* record, __u64 offset) {
    return part_of_record(record, offset, PAGE_BYTES);
}

static __always_inline int most_pages_of(const struct ring_record* record) {
    return record->bytes / PAGE_BYTES;
}

static __always_inline void submit_record(struct ring_record* record, __u64 flags) {
    bpf_ringbuf_submit(record->start, flags);
}

#else

struct ring_record {
    struct bpf_dynptr memory;
};

static __always_inline bool reserve_record(struct ring_record* record, __u64 bytes) {
    if (bpf_ringbuf_reserve_dynptr(&ring, bytes, 0, &record->memory) != 0) {
        bpf_ringbuf_discard_dynptr(&record->memory, BPF_RB_NO_WAKEUP);
        return false;
    }
    return true;
}

static __always_inline void write_part(struct ring_record* record, __u64 offset, void* from,
                                       __u64 bytes) {
    bpf_dynptr_write(&record->memory, offset, from, bytes, 0);
}

static __always_inline void write_head(struct ring_record* record, void* from, __u64 bytes) {
    write_part(record, 0, from, bytes);
}

static __always_inline void* page_of_record(struct ring_record* record, __u64 offset) {
    return bpf_dynptr_data(&record->memory, offset, PAGE_BYTES);
}

static __always_inline int most_pages_of(const struct ring_record* record) {
    return MAX_COPY_PAGES;
}

static __always_inline void submit_record(struct ring_record* record, __u64 flags) {
    bpf_ringbuf_submit_dynptr(&record->memory, flags);
}

#endif
