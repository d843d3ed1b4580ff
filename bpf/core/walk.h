// Walking a user stack by the rules that the recorder has taught.
#pragma once

#include "bpf/core/sample.h"
#include "bpf/core/stack_ends.h"

static __always_inline __u32 find_rule(__u32 rules_key, __u64 address) {
    __u64 hash = hash_block(rules_key, address);
    __u32 index = hash & config.rule_bucket_mask;
    struct rule_bucket* bucket = bpf_map_lookup_elem(&rules, &index);
    if (!bucket) {
        return RULE_NONE;
    }
    __u64 byte = address % BLOCK_BYTES;
    for (int i = 0; i < SLOTS_PER_BUCKET; i++) {
        __u64 slot = *(volatile __u64*)&bucket->slots[i];
        if ((slot ^ hash) >> SLOT_TAG_SHIFT == 0 && SLOT_FIRST(slot) <= byte &&
            byte <= SLOT_LAST(slot)) {
            return slot & ((1U << RULE_BITS) - 1);
        }
    }
    return RULE_NONE;
}

// Fills the window from `address` to the end of its page or of the stack. Verified once.
__noinline int move_window(__u64 address) {
    struct sample* sample = this_cpu_sample();
    if (!sample) {
        return false;
    }
    __u64 bytes = PAGE_BYTES - address % PAGE_BYTES;
    __u64 rest = sample->walk.stack_end - address;
    if (rest >= sizeof(__u64) && rest < bytes) {
        bytes = rest;
    }
    barrier_var(bytes);
    sample->walk.window_address = address;
    sample->walk.window_bytes = 0;
    if (bytes > PAGE_BYTES || bpf_probe_read_user(sample->window, bytes, (void*)address) != 0) {
        return false;
    }
    sample->walk.window_bytes = bytes & ~7ULL;
    return true;
}

// 0 where it cannot be read, which no return address is.
static __always_inline __u64 read_stack(struct sample* sample, __u64 address) {
    __u64 offset = address - sample->walk.window_address;
    if (address % sizeof(__u64)) {
        return 0;
    }
    if (offset >= sample->walk.window_bytes) {
        if (!move_window(address)) {
            return 0;
        }
        offset = 0;
    }
    return *(__u64*)&sample->window[offset & (PAGE_BYTES - sizeof(__u64))];
}

// As `step`, for a RULE_SWITCH. Verified once.
__noinline int step_to_other_stack(__u32 rule) {
    struct sample* sample = this_cpu_sample();
    if (!sample) {
        return false;
    }
    struct walk* walk = &sample->walk;
    __u32 detour = RULE_BP_WORDS(rule) & ~SWITCH_SAVES_BP;
    bool saves_bp = RULE_BP_WORDS(rule) & SWITCH_SAVES_BP;
    __u64 offset = RULE_OFFSET_WORDS(rule) * sizeof(__u64);
    // With a link register, the frame pointer is saved below the frame, and the offset is its size.
    __u64 below = HAS_LINK_REGISTER ? sizeof(__u64) : 0;
    struct detour_end end = {.sp =
                                 saves_bp && !(HAS_LINK_REGISTER && detour) ? walk->bp + below : 0};
    enum detour_result result =
        detour ? take_detour(sample, detour, offset, &end) : DETOUR_AT_FRAME;
    if (result == DETOUR_AT_ROOT) {
        return walk->finished = true;
    }
    __u64 frame = end.sp;
    __u64 pc = end.pc;
    if (!frame) {
        return false;
    }
    __u64 bp = saves_bp ? read_stack(sample, frame - below) : 0;
    if (result == DETOUR_AT_FRAME && HAS_LINK_REGISTER) {
        pc = read_stack(sample, frame);
        frame += offset;
    } else if (result == DETOUR_AT_FRAME) {
        frame += (1 + saves_bp) * sizeof(__u64);
        pc = read_stack(sample, frame - sizeof(__u64));
    }
    if (!pc) {
        return false;
    }
    walk->pc = pc;
    walk->sp = frame;
    if (HAS_LINK_REGISTER) {
        walk->link = result == DETOUR_AT_CALLER ? end.link : 0;
    }
    walk->bp = bp;
    walk->pc_is_exact = false;
    return true;
}

// As `step`, for a function that has not saved its return address.
static __always_inline bool step_by_link(struct walk* walk, __u64 cfa) {
    __u64 pc = walk->link & ADDRESS_MASK;
    if (!pc || cfa < walk->sp) {
        return false;
    }
    walk->pc = pc;
    walk->sp = cfa;
    walk->link = 0;
    walk->pc_is_exact = false;
    return true;
}

// Moves the walk to the caller, or leaves it where it is.
static __always_inline bool step(struct sample* sample, __u32 rule) {
    struct walk* walk = &sample->walk;
    __u32 kind = RULE_KIND(rule);
    if (kind == RULE_SWITCH) {
        return step_to_other_stack(rule);
    }
    struct frame_shape shape = unpack_frame_shape(RULE_SHAPE(rule));
    __u64 cfa = (kind <= RULE_SP_INTERRUPT ? walk->sp : walk->bp) + shape.bytes;
    if (!shape.pc_distance && kind != RULE_SIGNAL) {
        return step_by_link(walk, cfa);
    }
    __u64 bp_address = shape.bp_distance ? cfa - shape.bp_distance : 0;
    __u64 pc_address = cfa - shape.pc_distance;
    if (kind == RULE_BP_INDIRECT || kind == RULE_SIGNAL) {
        bool signal = kind == RULE_SIGNAL;
        cfa = read_stack(sample, signal ? walk->sp + UCONTEXT_SP : walk->bp - shape.bytes);
        bp_address = signal ? walk->sp + UCONTEXT_BP : walk->bp;
        pc_address = signal ? walk->sp + UCONTEXT_PC : cfa - sizeof(__u64);
    }
    if (cfa <= walk->sp && kind != RULE_SIGNAL) {
        return false;
    }
    __u64 bp = bp_address ? read_stack(sample, bp_address) : walk->bp;
    __u64 pc = read_stack(sample, pc_address) & ADDRESS_MASK;
    if (!pc) {
        // An entry point that jumps to its first function, as musl's does, leaves it no caller.
        return walk->finished = HAS_LINK_REGISTER && cfa == walk->stack_end && walk->window_bytes;
    }
    bool was_interrupted = kind == RULE_SIGNAL || kind == RULE_SP_INTERRUPT;
    if (HAS_LINK_REGISTER) {
        __u64 place = kind == RULE_SIGNAL ? walk->sp + UCONTEXT_RETURN : cfa - INJECTED_BYTES;
        walk->link = was_interrupted ? read_stack(sample, place) : 0;
    }
    walk->pc = pc;
    walk->sp = cfa;
    walk->bp = bp;
    walk->pc_is_exact = was_interrupted;
    return true;
}

enum { KEEP_WALKING, STOP_WALKING };

static __always_inline long walk_frame(struct sample* sample) {
    struct walk* walk = &sample->walk;
    __u64 pc = walk->pc;
    __u64 address = pc - !walk->pc_is_exact;
    if (address != walk->last_address) {
        walk->last_address = address;
        walk->last_rule = find_rule(sample->header.rules_key, address);
    }
    __u32 rule = walk->last_rule;
    __u32 kind = RULE_KIND(rule);
    if (kind == RULE_NONE) {
        return STOP_WALKING;
    }
    if (kind == RULE_END || sample->header.user_frames + 1 >= config.max_depth) {
        sample->header.ending = kind == RULE_END ? RULE_OFFSET_WORDS(rule) : WALK_TRUNCATED;
        walk->finished = true;
    } else if (!step(sample, rule)) {
        return STOP_WALKING;
    }
    // Nothing called a trampoline, so its address needs no moving back.
    address = kind == RULE_SIGNAL || rule == RULE_PLANTED_ROOT ? pc : address;
    push_word(sample, address);
    walk->frames_hash = mix(walk->frames_hash, address);
    sample->header.user_frames++;
    return walk->finished ? STOP_WALKING : KEEP_WALKING;
}

// Where returns are mitigated, the call costs more than a frame.
#define FRAMES_PER_CALL 4

static long walk_frames(__u64 call, struct sample** context) {
#pragma nounroll
    for (int i = 0; i < FRAMES_PER_CALL; i++) {
        if (walk_frame(*context) == STOP_WALKING) {
            return STOP_WALKING;
        }
    }
    return KEEP_WALKING;
}

static __always_inline void begin_walk(struct sample* sample, struct task_struct* task,
                                       struct pt_regs* registers) {
    sample->walk = (struct walk){.pc = pc_of(registers),
                                 .sp = sp_of(registers),
                                 .bp = bp_of(registers),
                                 .link = link_of(registers),
                                 .stack_end = find_stack_end(task, sp_of(registers)),
                                 .pc_is_exact = true};
}

// False where the recorder has to go on from sample->walk.
static __always_inline bool add_user_frames(struct sample* sample) {
    if (sample->header.rules_key) {
        bpf_loop(config.max_depth, walk_frames, &sample, 0);
    }
    return sample->walk.finished;
}
