// Finding a variable of the interpreter's file.
#pragma once

#include "bpf/core/scratch.h"
#include "record/stack/runtime/variable_place.h"

// `place` is what the recorder's `find_variable` gave, with the load bias.
static __always_inline __u64 address_of_variable(__u64 place) {
    return place & VARIABLE_IS_INDIRECT ? read_word(place - VARIABLE_IS_INDIRECT) : place;
}
