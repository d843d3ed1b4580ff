// Walking the frames of an interpreter.
#pragma once

#include "bpf/runtime/python.h"
#include "bpf/runtime/ruby.h"
#include "bpf/sample.h"
#include "bpf/x86_64.h"

__u64 last_new_code_ns;

__noinline int walk_interpreter(__u64 sp) {
    struct sample* sample = this_cpu_sample();
    if (!sample) {
        return 0;
    }
    struct interpreter_walk* walk = &sample->interpreter;
    __u64 first_word = sample->word_count;
    walk->gap_address = walk->gap_end = walk->frames = walk->has_new_code = 0;
    if (walk->layout.language == LANGUAGE_PYTHON) {
        add_python_frames(sample, sp);
    } else {
        add_ruby_frames(sample);
    }
    sample->header.interpreter_words = sample->word_count - first_word;
    sample->header.flags |= SAMPLE_INTERPRETED;
    // Names can be read only while their code lives.
    if (walk->has_new_code && sample->header.time_ns >= last_new_code_ns + NEW_CODE_PAUSE_NS) {
        last_new_code_ns = sample->header.time_ns;
        sample->header.flags |= SAMPLE_URGENT;
    }
    return 0;
}

// Pushes up to config.max_depth frames, leaf first, and sets header.interpreter_words.
static __always_inline void add_interpreter_frames(struct sample* sample, struct task_struct* task,
                                                   const struct interpreter* interpreter) {
    if (interpreter->language != LANGUAGE_NONE) {
        sample->interpreter.layout = *interpreter;
        sample->interpreter.thread_pointer = task->thread.fsbase;
        struct pt_regs* registers = user_registers(task);
        sample->interpreter.bp = registers->bp;
        walk_interpreter(registers->sp);
    }
}

// Ruby keeps a thread's frames in a megabyte near the root of its native stack. A copy of the stack
// from `start` to `end` leaves out this many bytes, at sample->interpreter.gap_address.
static __always_inline __u64 interpreter_gap_bytes(const struct sample* sample, __u64 start,
                                                   __u64 end) {
    const struct interpreter_walk* walk = &sample->interpreter;
    return sample->header.flags & SAMPLE_INTERPRETED && start < walk->gap_address &&
                   walk->gap_address < walk->gap_end && walk->gap_end < end
               ? walk->gap_end - walk->gap_address
               : 0;
}
