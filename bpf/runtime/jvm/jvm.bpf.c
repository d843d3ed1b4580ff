// A virtual thread that has been parked gets only its innermost frames back onto the stack. The
// rest stay in the heap, where they soon change, so its sample takes them along for the recorder to
// walk. A thread that waits for a monitor sleeps on a futex of its own, so this also tells which.

#include "bpf/runtime/thread_state.h"
#include "bpf/runtime/walker.h"
#include "record/stack/runtime/jvm/jvm_layout.h"

static __always_inline const struct jvm_layout* layout_of(const struct sample* sample) {
    return (const void*)&sample->second_stack.layout;
}

static __always_inline bool is_state_of_thread(struct sample* sample, __u64 address) {
    __u64* stack = walk_of(sample)->object;
    return read_user(stack, 2 * sizeof(__u64), address + layout_of(sample)->thread_stack_end) &&
           stack[0] - sample->walk.sp < stack[1] && stack[1] < stack[0];
}

// The JVM takes its pthread key as it starts, so that is one of the first.
static __always_inline __u64 find_java_thread(struct sample* sample) {
    __u64 thread = sample->second_stack.thread_pointer;
    return search_for_state(read_word(thread + GLIBC_FIRST_KEYS), TABLE_WORDS) ||
                   search_for_state(read_word(thread + MUSL_KEYS), TABLE_WORDS)
               ? walk_of(sample)->frame
               : 0;
}

// The frames may take the room that an interpreter's would. Verified once.
__noinline int add_piece(__u64 address, __u64 bytes) {
    struct sample* sample = this_cpu_sample();
    __u64 most = MOST_MEMORY_WORDS + MOST_WORDS_PER_INTERPRETER_FRAME * most_interpreter_frames();
    return sample && add_memory_within(sample, address, bytes, most < 0xffff ? most : 0xffff);
}

// walk->frame is the next chunk. From walk->window_address to walk->end is the rest of the last.
static long add_chunk_piece(__u64 count, struct sample** context) {
    struct interpreter_walk* walk = walk_of(*context);
    const struct jvm_layout* layout = layout_of(*context);
    if (walk->window_address < walk->end) {
        __u64 bytes = walk->end - walk->window_address;
        bytes = bytes < MOST_PIECE_BYTES ? bytes : MOST_PIECE_BYTES;
        walk->window_address += bytes;
        return as_step(!add_piece(walk->window_address - bytes, bytes));
    }
    __u64 chunk = walk->frame;
    if (!chunk || walk->frames++ == MOST_CHUNKS ||
        !read_user(walk->object, layout->chunk_head_bytes, chunk) ||
        !add_piece(chunk, layout->chunk_head_bytes)) {
        return STEP_DONE;
    }
    __u64 stack = chunk + layout->chunk_head_bytes;
    __u32 sp = field_at(walk->object, layout->chunk_sp);
    walk->window_address = stack + ((__u64)sp - WORDS_BELOW_CHUNK_SP) * sizeof(__u64);
    walk->end = stack + (__u32)field_at(walk->object, layout->chunk_size) * sizeof(__u64);
    walk->frame = address_of_reference(layout, field_at(walk->object, layout->chunk_parent));
    return STEP_ON;
}
REPEATABLE(add_chunk_piece, THICK_STEPS);

static __always_inline void add_frames(struct sample* sample) {
    struct interpreter_walk* walk = walk_of(sample);
    const struct jvm_layout* layout = layout_of(sample);
    bool wants_monitor = config.wants_locks && layout->thread_monitor;
    __u64 thread = layout->thread_entry || wants_monitor ? find_java_thread(sample) : 0;
    if (thread && wants_monitor) {
        sample->runtime_lock = read_word(thread + layout->thread_monitor);
    }
    __u64 entry = thread && layout->thread_entry ? read_word(thread + layout->thread_entry) : 0;
    if (entry && add_piece(entry, ENTRY_BYTES)) {
        __u64 continuation = read_word(entry + ENTRY_CONTINUATION)
                                 ?: read_word(entry + ENTRY_CONTINUATION + sizeof(__u64));
        walk->frame = address_of_reference(layout, read_word(continuation + layout->tail));
        walk->window_address = walk->end = 0;
        repeat(0xffff * sizeof(__u64) / MOST_PIECE_BYTES + 2UL * MOST_CHUNKS, add_chunk_piece,
               &sample);
    }
}

static __always_inline void add_code_memory(struct sample* sample, __u64 address) {}
