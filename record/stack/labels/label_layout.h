// What both halves know of request labels. Valid as C and as C++.
#pragma once

#include <linux/types.h>

#include "format/base/label_keys.h"

#define LABEL_VALUE_BYTES 128
// Of each key, in one segment.
#define LABEL_VALUES 1000

// How a thread finds its pointer to OpenTelemetry's context. `place` is an address in the file's
// table of relocated words, but for the first.
enum context_way {
    CONTEXT_NONE,
    CONTEXT_AT_DISTANCE,    // `place` is the distance from the thread pointer
    CONTEXT_BY_DISTANCE,    // the word there is that distance
    CONTEXT_BY_DESCRIPTOR,  // the word after it is that, or the address of a module and an offset
    CONTEXT_BY_MODULE,      // a module and an offset are there
};

// The numbers of a context's attributes go up to 255. Its two ids get the next.
enum { ATTRIBUTE_TRACE_ID = 256, ATTRIBUTE_SPAN_ID, NO_ATTRIBUTE };

// All zero for a process that has no labels.
struct label_layout {
    __u64 place;
    __u8 way;
    // Its table of thread-local blocks is musl's, and not glibc's.
    __u8 has_musl;
    // The attributes below this number have names that the recorder knows.
    __u16 known_attributes;
    // By wanted key.
    __u16 attributes[LABEL_KEYS];
    // What its runtime's `find_labels` gave.
    __u64 of_runtime;
};

// A sample's labels open with a word of 0. Then each has this head, and its bytes in whole words.
struct label_head {
    // The index of a wanted key, or UNNAMED_KEY plus the number of an attribute.
    __u16 key;
    __u16 bytes;
    __u32 state;
};
#define UNNAMED_KEY 256
// With LABEL_UNREADABLE, the key says nothing: any that the sample lacks may have been there.
enum label_state { LABEL_WHOLE, LABEL_CUT, LABEL_ID, LABEL_PAST_CAP, LABEL_UNREADABLE };
