// What the native walk and the copy ask about stacks that a runtime keeps for itself, as for its
// coroutines. bpf/stepping_runtimes.h gives the answers. `sample->own_stacks` is that runtime's
// layout.
#pragma once

#include "bpf/core/maps.h"

// The end of such a stack that holds `sp`, going by the registers alone; or 0.
static __u64 guess_own_stack_end(struct task_struct* task, __u64 sp);

enum detour_result { DETOUR_AT_FRAME, DETOUR_AT_CALLER, DETOUR_AT_ROOT };
struct detour_end {
    // Comes in as what the frame pointer says. 0 where it is not known.
    __u64 sp;
    // With DETOUR_AT_CALLER.
    __u64 pc;
    __u64 link;
};
static enum detour_result take_detour(struct sample* sample, __u32 detour, __u64 argument,
                                      struct detour_end* end);

// Fills the copy's `runtime_words`. Not 0 where the thread is running on behalf of such a stack.
// `guessed_end` is that of the copied stack if nothing else explains it, or else 0.
static int find_own_stack(struct sample* sample, __u64 guessed_end);
// These two follow it, where it found one. The first gives 0 unless that stack holds `sp`.
static __u64 found_stack_end(struct sample* sample, __u64 sp);
static void copy_own_stacks(struct sample* sample, int found, bool is_on_main_stack);
