// What the BPF programs and the recorder both read. Valid as C and as C++.
#pragma once

#include "bpf/arch/chosen_arch.h"
#include "format/base/label_keys.h"
#include "format/base/mix.h"

#define COMM_BYTES 16
#define MAX_KERNEL_FRAMES 127
#define MAX_COPY_PAGES 256
// For a stack whose end is not known, such as a coroutine's.
#define BLIND_COPY_BYTES (32ULL << 10)
// No other mapping lies closer than this to the top of the main stack.
#define MAIN_STACK_REACH (128ULL << 20)
#define THREAD_STACK_REACH (64ULL << 20)

// What the request labels of one sample may take.
#define MOST_LABEL_WORDS 256

enum target_mode { TARGET_PIDS, TARGET_CGROUP, TARGET_ALL };

// Fixed before loading, so the verifier drops the branches that they rule out.
struct settings {
    __u64 started_ns;
    __u32 mode;
    // The recorder's pid namespace, or 0 for the initial one.
    __u32 pid_namespace;
    __u32 max_depth;
    __u32 word_capacity;
    __u32 rule_bucket_mask;
    __u32 copy_limit_bytes;
    __u32 wake_at_bytes;
    // Every sample crosses the ring, to keep its time.
    __u32 timeline;
    // Of the object that these are the settings of: its series in a capture.
    __u32 event;
    // Only on an old kernel: a program that has functions may make no tail call.
    __u32 lacks_tail_calls;
    // Its programs may be preempted, so a sample holds a place in `scratch` and `stats` by thread.
    __u32 holds_scratch;
    // The stage that reads request labels, or LAST_STAGE; and the hashes of the wanted keys.
    __u32 labels_stage;
    __u64 label_keys[LABEL_KEYS];
    // Its programs run in an NMI, and so may interrupt any other that holds a lock.
    __u32 runs_in_nmi;
    // Its samples are of waits, whose locks a runtime may know better than the kernel.
    __u32 wants_locks;
};

// A period is one chunk's worth of sampling; its low bit picks the `counts` map. A new generation
// changes every stack ID. They share a word so that a sample sees both change at once.
#define PERIOD_OF(control) ((__u32)(control))
#define GENERATION_OF(control) ((__u32)((control) >> 32))

enum exec_interest { NO_EXEC, NOTABLE_EXEC, ANY_EXEC };
#define PROGRAM_SLOTS 1024

// The globals that all objects share.
struct shared_globals {
    __u64 control;
    __s64 pids_in_use;
    __s64 pids_peak;
    // Set once a child did not fit in `pids`; from then on strangers have their ancestry checked.
    __u32 has_untracked_processes;
    // An exec_interest, set while the recorder sleeps through process events.
    __u32 wake_on_exec;
    __u64 notable_execs;
    // By a target's `program_slot`: the recorder has had something to tell BPF of such a program.
    __u8 has_runtime[PROGRAM_SLOTS];
    // Only on an old kernel: where a task's user registers lie in its kernel stack.
    __u64 user_registers_offset;
};

// A sample passes through the programs of its event's `stages`: that for labels and that of its
// interpreter, if it needs them, and then this one.
#define LAST_STAGE 0
#define MOST_STAGES 16

// Each runtime gives its own meaning to these. All zero for a process that has none.
struct own_stacks_layout {
    __u64 words[2];
};
struct interpreter_layout {
    __u64 words[6];
};
struct labels_layout {
    __u64 words[5];
};

// A value of `pids`.
struct target {
    // Of the thread group's leader; 0 until BPF has seen the process.
    __u64 start_time;
    // The rest was learnt of one program, and is ignored after an exec.
    __u32 exec_id;
    // Tags this address space's entries in `rules`; 0 means copy.
    __u32 rules_key;
    // Our own child is no target until it has become the command.
    __u32 wait_for_exec;
    // Only in an entry under EXITED_KEY: the pid whose entry goes with it.
    __u32 exited_pid;
    // It has code without a file, which is gone when the process is.
    __u16 has_jit;
    // A hash of the file that it last executed.
    __u16 program_slot;
    // The one that walks its interpreter.
    __u16 first_stage;
    // As in WalkPlan, cut short.
    __u16 interpreter_family;
    struct own_stacks_layout own_stacks;
    struct interpreter_layout interpreter;
    struct labels_layout labels;
};

// A state of the automaton for --name: the next one for each byte. The first two are verdicts.
enum { NAME_FAILS, NAME_MATCHES, NAME_FIRST_STATE };
struct name_state {
    __u16 next[256];
};

// `exec_id` for what the recorder learnt before it had a sample to tell it the real one.
#define ANY_EXEC_ID 0xffffffffU

enum loss { LOST_RING_FULL, LOST_PIDS_FULL, LOST_OTHER_NAMESPACE, LOSS_COUNT };

// One per CPU, written by that CPU alone and mapped by the recorder.
struct cpu_stats {
    // Programs that have begun and ended work for a period.
    __u64 entered;
    __u64 left;
    // Set by the recorder: it wants one event in so many more than one.
    __u64 extra_weight;
    __u64 taken;
    __u64 counted;
    __u64 busy_ns;
    __u64 runs;
    // From the first stage of a sample to its last.
    __u64 timed_from_ns;
    __u64 is_in_walker;
    __u64 lost[LOSS_COUNT];
    __u64 lost_ring_bytes;
    __u64 peak_ring_bytes;
    __u64 stacks_sent;
    __u64 untracked_processes;
    // The last stack pointer whose mapping the kernel was asked for, and where that ends.
    __u64 asked_sp;
    __u64 answered_end;
} __attribute__((aligned(64)));

enum record_type {
    RECORD_COPY,    // the words, a stack_copy, then stack bytes
    RECORD_WALKED,  // the words: a sample, which also defines its stack ID
    RECORD_SEEN,    // a sample of a stack ID that is already defined
    RECORD_OWN,     // what follows is for the recorder's half of its event
};

enum sample_flag {
    SAMPLE_KERNEL_THREAD = 1,
    SAMPLE_32_BIT = 2,
    // It shows something that will not last, such as a process that the recorder may not know.
    SAMPLE_URGENT = 4,
    // BPF knew the process to have an interpreter, whether or not this thread was in it.
    SAMPLE_INTERPRETED = 8,
    // It counts for nothing: it defines the stack ID of an event that has begun.
    SAMPLE_UNFINISHED = 16,
    // New code will not wake the recorder for NEW_CODE_PAUSE_NS.
    SAMPLE_BEGINS_PAUSE = 32,
    // What the thread's system call is waiting for. They are part of its stack.
    SAMPLE_ON_MUTEX = 64,
    SAMPLE_ON_CONNECTION = 128,
};

// The values of Ending in capture.proto that a walk in BPF can reach.
enum walk_ending {
    WALK_COMPLETE,
    WALK_NO_USER_STACK,
    WALK_TRUNCATED,
    WALK_STACK_NOT_COPIED = 6,
    WALK_BAD_FRAME,
    WALK_STACK_SWITCH = 9,
};

// Opens every ring record. 64-bit words follow: kernel frames, labels, interpreter words, pieces of
// the interpreter's memory, and user frames. Frames are leaf first.
struct sample_header {
    __u64 time_ns;
    __u64 stack_id;
    __u64 start_time;
    __u64 cgroup_id;
    // Of a counter: the events that it stands for.
    __u64 amount;
    __u32 period;
    __u32 pid;
    __u32 tid;
    __u32 exec_id;
    __u32 rules_key;
    __u8 type;
    __u8 flags;
    __u8 ending;
    __u8 interpreter_ending;
    __u8 event;
    __u8 kernel_frames;
    __u16 interpreter_words;
    __u16 user_frames;
    __u16 label_words;
    __u16 memory_words;
    __u16 cpu_plus_one;
    // It counts as so many more than one.
    __u32 extra_weight;
    char process_name[COMM_BYTES];
    char thread_name[COMM_BYTES];
};

// How far a JIT's checks may run before its prologue, or after its epilogue.
#define CODE_REACH_BYTES 48UL

enum stack_kind {
    STACK_UNKNOWN,
    // The one that the thread was born with, or its alternate signal stack.
    STACK_OF_THREAD,
    STACK_OTHER,
};

// Where the recorder takes over: at the leaf, or after the user frames that BPF did walk.
struct stack_copy {
    __u64 registers[DWARF_REGISTERS];
    __u64 address;
    // Whole pages that are left out of the copy, and out of `bytes`.
    __u64 gap_address;
    __u64 gap_bytes;
    // For the recorder's half of a runtime that has stacks of its own.
    __u64 runtime_words[4];
    __u32 bytes;
    __u8 has_all_registers;
    __u8 pc_is_exact;
    __u8 stack_kind;
    // Of `code`: the instructions on either side of pc, for a process with a JIT.
    __u8 code_bytes;
    char code[2 * CODE_REACH_BYTES];
};

// A walk in progress.
struct walk {
    __u64 pc, sp, bp;
    // The link register, or 0 where it is not known.
    __u64 link;
    __u64 stack_end;
    __u64 frames_hash;
    __u64 window_address;
    __u64 window_bytes;
    // Recursion asks for one rule many times over.
    __u64 last_address;
    __u32 last_rule;
    __u16 pc_is_exact;
    __u16 finished;
};

#define MOST_WORDS_PER_INTERPRETER_FRAME 3
#define MOST_MEMORY_WORDS 1024
#define MOST_PIECE_BYTES 4096
#define INTERPRETER_ROOM_WORDS 640
#define LASTING_BUCKETS(rule_buckets) (2 * (rule_buckets))
#define NEW_CODE_PAUSE_NS 10000000ULL
// When the recorder looks again after a sample that begins one.
#define END_OF_PAUSE_NS(time_ns) ((time_ns) + 2 * NEW_CODE_PAUSE_NS)

// What an interpreter's stage is told, besides the start of the native walk, and what it tells.
struct second_stack {
    struct interpreter_layout layout;
    __u64 thread_pointer;
    // The process was forked, and has run no other program since.
    __u32 was_forked;
    __u32 family;
    // Pages of the native stack that are the interpreter's own, and hold no native frame.
    __u64 gap_address;
    __u64 gap_end;
    __u64 room[INTERPRETER_ROOM_WORDS];
};

// A stack of at most this size is copied in one piece.
#define SMALL_COPY_BYTES (8ULL << 10)
#define SCRATCH_BYTES(words) \
    (sizeof(struct sample) + (words) * sizeof(__u64) + sizeof(struct stack_copy) + SMALL_COPY_BYTES)

// A sample being put together, with room after it for its words and for a small copy.
struct sample {
    // One read of user memory costs about as much whatever its size, so the walk reads ahead.
    __u8 window[PAGE_BYTES];
    struct second_stack second_stack;
    struct stack_copy copy;
    struct walk walk;
    struct labels_layout labels;
    __u32 stage_after_labels;
    // With `wants_locks`: the runtime's own lock that the thread waits for, or 0.
    __u64 runtime_lock;
    struct own_stacks_layout own_stacks;
    // From the first stage of an event to its last.
    __u32 event_words[2];
    __u32 next_stage;
    __u32 has_jit;
    __u64 word_count;
    struct sample_header header;
};

struct count_key {
    __u64 stack_id;
    __u32 tid;
    __u16 cpu_plus_one;
    __u8 event;
    // Its own stack was not taken. The stack ID is an earlier one, and only tells the process.
    __u8 lacks_stack;
    char thread_name[COMM_BYTES];
};

struct count {
    __u64 samples;
    __u64 last_ns;
    __u64 values[2];
};

// How to get from a frame to its caller.
enum rule_kind {
    RULE_NONE,
    RULE_SP,            // CFA = sp + offset
    RULE_SP_INTERRUPT,  // the same, and the caller was interrupted rather than calling
    RULE_BP,            // CFA = bp + offset
    RULE_SWITCH,        // the frame lies on another stack; a detour takes the place of bp
    RULE_BP_INDIRECT,   // CFA = *(bp - offset), and bp = *bp: a realigned frame
    RULE_SIGNAL,        // sp points at a ucontext
    RULE_END,           // the offset is an Ending
};

// A detour of 0 goes by bp. This is added where the frame holds bp besides the return address.
#define SWITCH_SAVES_BP 8

// A rule is 27 bits: kind, the saved bp's distance below the CFA (0 for none), and the offset.
// Distances are in words. For the first three kinds, a packed frame_shape takes their place.
#define RULE_BITS 27
#define RULE_MAX_BP_WORDS 15
#define RULE_MAX_OFFSET_WORDS 0xfffff
#define RULE_KIND(rule) ((rule)&7)
#define RULE_SHAPE(rule) ((rule) >> 3)
#define RULE_BP_WORDS(rule) ((rule) >> 3 & RULE_MAX_BP_WORDS)
#define RULE_OFFSET_WORDS(rule) ((rule) >> 7 & RULE_MAX_OFFSET_WORDS)
// The root of a fiber. Nothing called it, so its address needs no moving back.
#define RULE_PLANTED_ROOT (RULE_END | 1 << 3)

// A slot adds the first and last byte that the rule covers in a 64-byte block of code, and a tag.
#define BLOCK_BYTES 64ULL
#define SLOT_FIRST(slot) ((slot) >> RULE_BITS & (BLOCK_BYTES - 1))
#define SLOT_LAST(slot) ((slot) >> (RULE_BITS + 6) & (BLOCK_BYTES - 1))
#define SLOT_TAG_SHIFT (RULE_BITS + 12)
#define SLOTS_PER_BUCKET 8

struct rule_bucket {
    __u64 slots[SLOTS_PER_BUCKET];
};

// The low bits pick the bucket, and the high ones are the tag.
static inline __attribute__((always_inline)) __u64 hash_block(__u32 rules_key, __u64 address) {
    return mix(rules_key * 0xff51afd7ed558ccdULL, address / BLOCK_BYTES);
}

#define KERNEL_NAME_BYTES 640
