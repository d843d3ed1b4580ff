// The keys of request labels that a recording may ask for. Valid as C and as C++.
#pragma once

#include "format/base/mix.h"

#define LABEL_KEYS 8
#define LABEL_KEY_BYTES 64

// `words` are padded with zeros.
static inline __attribute__((always_inline)) __u64 hash_label_key(const __u64* words, __u64 bytes) {
    __u64 hash = bytes;
    for (unsigned word = 0; word < LABEL_KEY_BYTES / sizeof(__u64); word++) {
        hash = mix(hash, words[word]);
    }
    return hash | 1;
}
