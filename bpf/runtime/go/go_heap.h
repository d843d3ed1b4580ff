// What the probes on Go's sampled heap read. They are on runtime.setprofilebucket(block, bucket)
// and runtime.freeSpecial(special, block, size).
#pragma once

#include "bpf/runtime/go/goroutine.h"

// That of runtime.MemProfileRate, unless the program changes it.
#define USUAL_COLLECTED_INTERVAL (512 << 10)
#define BUCKET_SIZE_OFFSET 32

static __u64 go_argument(struct pt_regs* registers, bool is_second);

static __always_inline __u64 collected_block_of(struct pt_regs* registers) {
    return go_argument(registers, false);
}

static __always_inline __u64 collected_record_of(struct pt_regs* registers) {
    return go_argument(registers, true);
}

static __always_inline __u64 collected_size_of(struct pt_regs* registers) {
    return read_word(collected_record_of(registers) + BUCKET_SIZE_OFFSET);
}

static __always_inline __u64 swept_block_of(struct pt_regs* registers) {
    return go_argument(registers, true);
}
