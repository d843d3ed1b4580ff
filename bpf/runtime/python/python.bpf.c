// Walking CPython's frames.

#include "bpf/runtime/frame_window.h"
#include "bpf/runtime/python/python_code.h"
#include "bpf/runtime/python/subinterpreters.h"

enum { OWNED_BY_GENERATOR = 1, FIRST_SHIM_OWNER = 3 };
// A frame's reference to its code may be tagged.
#define PYTHON_TAG_BITS 3ULL
#define MOST_LOOP_FRAME_BYTES 65536
#define MOST_USUAL_FRAME_BYTES 2048
// A position that has no line.
#define PAST_ALL_INSTRUCTIONS 0x7fffffff

// From 3.11 on most frames lie one below another, in chunks. Those of
// generators and shims do not. Null where it cannot be read.
static __always_inline const __u64* read_python_frame(struct sample* sample, __u64 address) {
    struct interpreter_walk* walk = walk_of(sample);
    const struct python_layout* layout = layout_of(sample);
    __u64 bytes = layout->frame_bytes;
    const __u64* frame = find_in_window(sample, address, bytes);
    if (frame) {
        return frame;
    }
    if (layout->frame_owner != NO_FIELD &&
        python_of(sample)->last_in_chunk - address < MOST_USUAL_FRAME_BYTES) {
        move_frame_window(address & -PAGE_BYTES, address + bytes);
        return find_in_window(sample, address, bytes);
    }
    return read_user(walk->table, bytes, address) ? walk->table : NULL;
}

// A loop that has begun links its _PyCFrame before it has filled it in. One that is filled in leads
// to the frame that the _PyCFrame before it holds.
static __always_inline enum step end_group(struct sample* sample) {
    struct interpreter_walk* walk = walk_of(sample);
    python_of(sample)->in_group = false;
    if (python_of(sample)->outer_cframe && walk->frame != walk->end) {
        return STEP_DONE;
    }
    python_of(sample)->outer_cframe = 0;
    return STEP_ON;
}

// A shim frame lies on the C stack, between the frames of one call of the loop and the next.
static __always_inline enum step pass_shim(struct sample* sample, __u64 address) {
    if (!python_of(sample)->stack_anchor) {
        python_of(sample)->stack_anchor = address;
    }
    if (!python_of(sample)->in_group) {
        // A loop that runs no frame just now still takes its turn.
        return push_frame(sample, FRAME_IS_ENTRY, 0, 0) ? end_group(sample)
                                                        : end_walk(sample, WALK_TRUNCATED);
    }
    __u64 index = sample->word_count - WORDS_PER_PYTHON_FRAME;
    barrier_var(index);
    if (index < config.word_capacity) {
        words_of(sample)[index] |= FRAME_IS_ENTRY;
    }
    return end_group(sample);
}

__noinline int walk_python_frame(void) {
    struct sample* sample = this_cpu_sample();
    if (!sample) {
        return STEP_DONE;
    }
    struct interpreter_walk* walk = walk_of(sample);
    const struct python_layout* layout = layout_of(sample);
    __u64 address = walk->frame;
    if (!address) {
        if (python_of(sample)->search.marks & MARK_IS_JOINED && take_next_state()) {
            walk->frame = python_of(sample)->search.candidate.frame;
            return STEP_ON;
        }
        return end_walk(sample, WALK_COMPLETE);
    }
    const __u64* frame = read_python_frame(sample, address);
    if (!frame) {
        return end_walk(sample, WALK_BAD_FRAME);
    }
    walk->frame = field_at(frame, layout->frame_previous);
    __u64 flags = FRAME_IS_ENTRY;
    if (layout->frame_owner == NO_FIELD) {
        // The frame of a loop that is beginning or ending holds a reference to its caller.
        flags |= walk->frames == 0 && frame[0] != 1 ? FRAME_MAY_HAVE_IDLE_LOOP : 0;
    } else {
        __u8 owner = field_at(frame, layout->frame_owner);
        if (owner >= FIRST_SHIM_OWNER) {
            bool is_base =
                layout->has_base_frame && !walk->frame && !field_at(frame, layout->frame_position);
            return is_base ? STEP_ON : pass_shim(sample, address);
        }
        flags = owner == OWNED_BY_GENERATOR ? FRAME_IS_GENERATOR : 0;
        python_of(sample)->last_in_chunk = flags ? python_of(sample)->last_in_chunk : address;
        if (layout->frame_is_entry != NO_FIELD && (__u8)field_at(frame, layout->frame_is_entry)) {
            flags |= FRAME_IS_ENTRY;
        }
    }
    __u64 code_address = ADDRESS_OF(field_at(frame, layout->frame_code)) & ~PYTHON_TAG_BITS;
    __u64 position = field_at(frame, layout->frame_position);
    __u16 copy = layout->frame_copy != NO_FIELD ? field_at(frame, layout->frame_copy) : 0;
    const struct known_object* code = slot_for(sample, code_address);
    if (!(holds(code, sample, code_address) && code->instructions >> ADDRESS_BITS == copy) &&
        !learn_python_code(code_address, copy)) {
        return end_walk(sample, WALK_BAD_FRAME);
    }
    position = layout->position_unit ? position * layout->position_unit
                                     : position - ADDRESS_OF(code->instructions);
    // A frame moves to another copy in two steps.
    if (layout->frame_copy != NO_FIELD && position > PAST_ALL_INSTRUCTIONS) {
        position = PAST_ALL_INSTRUCTIONS;
    }
    if (!push_frame(sample, code->word | flags, code->print, position)) {
        python_of(sample)->outer_cframe = 0;
        return end_walk(sample, WALK_TRUNCATED);
    }
    python_of(sample)->in_group = true;
    return flags & FRAME_IS_ENTRY ? end_group(sample) : STEP_ON;
}

static long python_step(__u64 index, void* unused) {
    return as_step(walk_python_frame());
}
REPEATABLE(python_step, THIN_STEPS);

__noinline int walk_python_from(__u64 frame, __u64 stack_anchor) {
    struct sample* sample = this_cpu_sample();
    if (sample) {
        walk_of(sample)->frame = frame;
        python_of(sample)->stack_anchor = stack_anchor;
        walk_of(sample)->frames = python_of(sample)->in_group = 0;
        sample->header.interpreter_ending = WALK_TRUNCATED;
        python_of(sample)->search.walked_inner = python_of(sample)->search.first_inner;
        // Each frame may have a shim.
        repeat(2 * config.max_depth + MOST_RUNNING_STATES, python_step, NULL);
    }
    return 0;
}

// From 3.13 on, each interpreter counts the versions of its code from the start, and so does one
// that is initialized again. That makes its key anew, as a fork does. So in each process only the
// one with the usual key goes by versions alone. Without a key, none does.
static __always_inline bool may_repeat_versions(struct sample* sample) {
    // glibc counts before each value how often its key was made or deleted.
    __u64 usual_sequence = sample->second_stack.was_forked ? 3 : 1;
    return python_of(sample)->search.marks & MARK_HAS_SUBINTERPRETERS ||
           layout_of(sample)->state_words || walk_of(sample)->before_state != usual_sequence;
}

// The last word is how far above `sp` the innermost running loop keeps its mark on the C stack, or
// 0. It tells that loop from one that is still in its prologue.
static __always_inline void add_frames(struct sample* sample) {
    __u64 sp = sample->walk.sp;
    struct interpreter_walk* walk = walk_of(sample);
    const struct python_layout* layout = layout_of(sample);
    if (!find_running_states(sp)) {
        return;
    }
    if (layout->code_version != NO_FIELD && !has_cframes(layout) && may_repeat_versions(sample)) {
        python_of(sample)->search.marks |= MARK_REPEATS_VERSIONS;
    }
    __u64 first_word = sample->word_count;
    __u64 frame = field_at(walk->object, layout->thread_frame);
    __u64 cframe =
        layout->thread_cframe != NO_FIELD ? field_at(walk->object, layout->thread_cframe) : 0;
    python_of(sample)->outer_cframe = 0;
    if (layout->cframe_frame != NO_FIELD) {
        frame = read_word(cframe + layout->cframe_frame);
        python_of(sample)->outer_cframe = read_word(cframe + layout->cframe_frame + sizeof(__u64));
        walk->end = python_of(sample)->outer_cframe
                        ? read_word(python_of(sample)->outer_cframe + layout->cframe_frame)
                        : 0;
    }
    walk_python_from(frame, cframe);
    // Deeper in a group, a frame that cannot be read is a loss to report.
    if (python_of(sample)->outer_cframe && (frame || walk->end) &&
        (sample->header.interpreter_ending != WALK_BAD_FRAME || walk->frames <= 1)) {
        cframe = python_of(sample)->outer_cframe;
        python_of(sample)->outer_cframe = 0;
        sample->word_count = first_word;
        walk_python_from(walk->end, cframe);
    }
    if (walk->frames) {
        __u64 distance = python_of(sample)->stack_anchor - sp;
        bool is_under_bp =
            sample->walk.bp - python_of(sample)->stack_anchor < MOST_LOOP_FRAME_BYTES;
        __u64 mark = distance >> 32 ? 0 : distance | (is_under_bp ? MARK_IS_UNDER_BP : 0);
        push_word(sample, mark | python_of(sample)->search.marks);
    }
}
