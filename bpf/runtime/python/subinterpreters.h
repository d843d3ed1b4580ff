// A thread has a state of its own in each Python interpreter that it enters, and nothing links
// them. So the states of all interpreters are searched for those whose loops lie on this thread's C
// stack, and their places there give their order.
#pragma once

#include "bpf/runtime/python/python_thread.h"

// The word of a thread state that points at the next one of its interpreter.
#define STATE_NEXT 1
// Of the whole search, which runs with interrupts off through lists that the target controls. A
// step is one read or two.
#define MOST_SEARCH_STEPS 8192
#define MOST_SCANNED_BYTES (1ULL << 20)
// Taken for the size of a stack whose end is unknown.
#define GUESSED_STACK_BYTES (64ULL << 10)

static __always_inline bool is_on_stack(const struct state_search* search, __u64 address) {
    return address - search->sp < search->stack_bytes;
}

static __always_inline bool may_step(struct state_search* search) {
    if (++search->steps >= MOST_SEARCH_STEPS) {
        search->is_in_doubt = true;
    }
    return !search->is_in_doubt;
}

static __always_inline bool has_cframes(const struct python_layout* layout) {
    return layout->thread_cframe != NO_FIELD;
}

// A _PyCFrame or a shim frame for each call of the loop.
static __always_inline bool keeps_links_on_stack(const struct python_layout* layout) {
    return layout->frame_owner != NO_FIELD;
}

// One step towards the root, through the candidate's _PyCFrames or else its frames.
__noinline int follow_link(void) {
    struct sample* sample = this_cpu_sample();
    if (!sample || !python_of(sample)->search.link || !may_step(&python_of(sample)->search)) {
        return STEP_DONE;
    }
    struct state_search* search = &python_of(sample)->search;
    const struct python_layout* layout = layout_of(sample);
    __u64 link = search->link;
    if (is_on_stack(search, link) && link > search->candidate.outer) {
        search->candidate.inner = search->candidate.inner ?: link;
        search->candidate.outer = link;
    } else if (has_cframes(layout)) {
        return STEP_DONE;
    }
    search->last_link = link;
    search->link = read_word(link + (has_cframes(layout) ? layout->cframe_frame + sizeof(__u64)
                                                         : layout->frame_previous));
    return STEP_ON;
}

static long link_step(__u64 index, void* unused) {
    return as_step(follow_link());
}
REPEATABLE(link_step, THIN_STEPS);

// Before 3.11 a state points at nothing on the C stack, but each loop's caller holds its frame
// there. Dead slots hold old copies. The thread's own state came first, so those of its frames lie
// further in than the true ones, and those of the others' further out.
__noinline int scan_for_frames(__u64 piece) {
    struct sample* sample = this_cpu_sample();
    if (!sample || !may_step(&python_of(sample)->search)) {
        return 0;
    }
    struct interpreter_walk* walk = walk_of(sample);
    volatile struct running_state* candidate = &python_of(sample)->search.candidate;
    __u64 start =
        (python_of(sample)->search.sp / sizeof(walk->table) + piece) * sizeof(walk->table);
    read_user(walk->table, sizeof(walk->table), start);
    for (int index = 0; index < TABLE_WORDS; index++) {
        __u64 word = walk->table[index];
        __u64 place = start + index * sizeof(__u64);
        if ((word != candidate->frame && word != python_of(sample)->search.last_link) ||
            !is_on_stack(&python_of(sample)->search, place)) {
            continue;
        }
        bool is_own = candidate->address == python_of(sample)->search.own;
        if (word == candidate->frame && (is_own || !candidate->inner)) {
            candidate->inner = place;
        }
        if (word == python_of(sample)->search.last_link && (is_own || !candidate->outer)) {
            candidate->outer = place;
        }
    }
    return 0;
}

static long scan_step(__u64 index, void* unused) {
    scan_for_frames((__u32)index);
    return STEP_ON;
}
REPEATABLE(scan_step, THIN_STEPS);

// States whose frames call each other back and forth are not put in order.
__noinline int add_running_state(void) {
    struct sample* sample = this_cpu_sample();
    if (!sample) {
        return 0;
    }
    struct state_search* search = &python_of(sample)->search;
    struct running_state* candidate = &search->candidate;
    if (candidate->outer < candidate->inner) {
        candidate->inner = candidate->outer;
    }
    for (__u32 index = 0; index < MOST_RUNNING_STATES; index++) {
        struct running_state* other = &search->running[index];
        if (index == search->count) {
            *other = *candidate;
            search->count++;
            return 0;
        }
        if (other->inner <= candidate->outer && candidate->inner <= other->outer) {
            break;
        }
    }
    search->is_in_doubt = true;
    return 0;
}

// Adds the state that is in walk->object, if it runs on this thread.
__noinline int locate_state(__u64 address) {
    struct sample* sample = this_cpu_sample();
    if (!sample) {
        return 0;
    }
    struct interpreter_walk* walk = walk_of(sample);
    struct state_search* search = &python_of(sample)->search;
    const struct python_layout* layout = layout_of(sample);
    search->link =
        field_at(walk->object, has_cframes(layout) ? layout->thread_cframe : layout->thread_frame);
    search->candidate.address = address;
    search->candidate.frame =
        has_cframes(layout) ? read_word(search->link + layout->cframe_frame) : search->link;
    search->candidate.inner = search->candidate.outer = 0;
    if (!search->link) {
        return 0;
    }
    repeat(MOST_SEARCH_STEPS, link_step, NULL);
    if (!keeps_links_on_stack(layout)) {
        if (search->stack_bytes > MOST_SCANNED_BYTES) {
            search->is_in_doubt = true;
            return 0;
        }
        repeat_within(MOST_SEARCH_STEPS, search->stack_bytes / sizeof(walk->table) + 2, scan_step,
                      NULL);
    }
    if (search->candidate.inner && search->candidate.outer) {
        add_running_state();
    }
    return 0;
}

__noinline int visit_state(void) {
    struct sample* sample = this_cpu_sample();
    if (!sample || !may_step(&python_of(sample)->search)) {
        return STEP_DONE;
    }
    struct interpreter_walk* walk = walk_of(sample);
    struct state_search* search = &python_of(sample)->search;
    const struct python_layout* layout = layout_of(sample);
    __u64 address = search->next_state;
    if (!address) {
        __u64 interpreter = search->next_interpreter;
        if (!interpreter) {
            return STEP_DONE;
        }
        search->next_state = read_word(interpreter + layout->interpreter_threads);
        search->next_interpreter = read_word(interpreter + layout->interpreter_next);
        return STEP_ON;
    }
    if (!read_python_state(sample, address)) {
        return STEP_DONE;
    }
    search->next_state = walk->object[STATE_NEXT];
    // Before 3.13, any thread may run a subinterpreter in the state that it was made with. That is
    // the last of its states, and the main interpreter is the last of all.
    bool may_be_lent = !search->next_state && search->next_interpreter &&
                       (has_cframes(layout) || !keeps_links_on_stack(layout));
    if (address != search->own && (may_be_lent || was_made_for_this_thread(sample))) {
        locate_state(address);
    }
    return search->is_in_doubt ? STEP_DONE : STEP_ON;
}

static long visit_step(__u64 index, void* unused) {
    return as_step(visit_state());
}
REPEATABLE(visit_step, THIN_STEPS);

// Makes the next state towards the root the candidate. False after the last.
__noinline int take_next_state(void) {
    struct sample* sample = this_cpu_sample();
    if (!sample) {
        return false;
    }
    struct state_search* search = &python_of(sample)->search;
    search->candidate.inner = ~0ULL;
    for (__u32 index = 0; index < MOST_RUNNING_STATES && index < search->count; index++) {
        const struct running_state* state = &search->running[index];
        if (state->inner > search->walked_inner && state->inner < search->candidate.inner) {
            search->candidate = *state;
        }
    }
    search->walked_inner = search->candidate.inner;
    return search->walked_inner != ~0ULL;
}

// Whether the thread has a state. The innermost one is then in walk->object.
__noinline int find_running_states(__u64 sp) {
    struct sample* sample = this_cpu_sample();
    if (!sample) {
        return false;
    }
    struct interpreter_walk* walk = walk_of(sample);
    struct state_search* search = &python_of(sample)->search;
    search->own = find_python_thread() ? walk->frame : 0;
    search->marks = 0;
    struct {
        __u64 newest, main;
    } interpreters;
    if (!layout_of(sample)->interpreter_list ||
        !read_user(&interpreters, sizeof(interpreters), layout_of(sample)->interpreter_list) ||
        interpreters.newest == interpreters.main) {
        return search->own != 0;
    }
    search->marks = MARK_HAS_SUBINTERPRETERS;
    search->next_interpreter = interpreters.newest;
    search->next_state = search->walked_inner = search->count = search->is_in_doubt = 0;
    search->steps = 0;
    search->sp = sp;
    __u64 stack_end = sample->walk.stack_end;
    search->stack_bytes = stack_end ? stack_end - sp : GUESSED_STACK_BYTES;
    repeat(MOST_SEARCH_STEPS, visit_step, NULL);
    if (search->count && search->own && read_python_state(sample, search->own)) {
        locate_state(search->own);
    }
    if (search->is_in_doubt || search->next_state || search->next_interpreter) {
        sample->header.interpreter_ending = WALK_STACK_SWITCH;
        return false;
    }
    if (!take_next_state()) {
        return search->own && read_python_state(sample, search->own);
    }
    search->marks |= MARK_IS_JOINED;
    search->first_inner = search->walked_inner;
    return read_python_state(sample, search->candidate.address);
}
