// The two ways for a sample to reach the recorder: counted under its stack ID, or copied.
#pragma once

#include "bpf/core/other_stacks.h"
#include "bpf/core/ring_record.h"
#include "bpf/core/sample.h"

// A wake-up interrupts the target a second time, so it waits until the ring is filling.
static __always_inline __u64 wake_flag(const struct sample* sample, struct cpu_stats* cpu) {
    __u64 waiting = bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA);
    if (waiting > cpu->peak_ring_bytes) {
        cpu->peak_ring_bytes = waiting;
    }
    return waiting >= config.wake_at_bytes || (sample->header.flags & SAMPLE_URGENT)
               ? BPF_RB_FORCE_WAKEUP
               : BPF_RB_NO_WAKEUP;
}

static __always_inline bool send(struct sample* sample, struct cpu_stats* cpu, __u64 bytes) {
    if (bpf_ringbuf_output(&ring, &sample->header, bytes, wake_flag(sample, cpu)) == 0) {
        return true;
    }
    cpu->lost_ring_bytes += bytes;
    return false;
}

#define WORDS_PER_CALL 8

// The walk has hashed its own.
static __always_inline __u32 hashed_words(const struct sample_header* header) {
    return header->kernel_frames + header->label_words + header->interpreter_words;
}

static long hash_words(__u64 call, struct sample** context) {
    struct sample* sample = *context;
    __u64 first = (__u64)(__u32)call * WORDS_PER_CALL;
    __u64 count = hashed_words(&sample->header);
    __u64 id = sample->header.stack_id;
    barrier_var(first);
    if (first >= config.word_capacity) {
        return 1;
    }
    for (int i = 0; i < WORDS_PER_CALL && first + i < count; i++) {
        id = mix(id, words_of(sample)[first + i]);
    }
    sample->header.stack_id = id;
    return 0;
}

// Covers all that the recorder keeps with a stack's definition.
static __always_inline void compute_stack_id(struct sample* sample) {
    struct sample_header* header = &sample->header;
    __u64 id = mix(header->stack_id << 32 | header->rules_key, header->start_time);
    id = mix(id, (__u64)header->pid << 32 | header->exec_id);
    id = mix(id, header->cgroup_id << 24 | header->event << 16 | header->ending << 8 |
                     header->interpreter_ending |
                     (header->flags & (SAMPLE_ON_MUTEX | SAMPLE_ON_CONNECTION)));
    id = mix(id, ((__u64*)header->process_name)[0]);
    id = mix(id, ((__u64*)header->process_name)[1]);
    header->stack_id = mix(id, sample->walk.frames_hash);
    bpf_loop((hashed_words(header) + WORDS_PER_CALL - 1) / WORDS_PER_CALL, hash_words, &sample, 0);
}

static __always_inline bool is_defined(struct sample* sample) {
    return bpf_map_lookup_elem(&stacks, &sample->header.stack_id) != NULL;
}

static __always_inline bool define_stack(struct sample* sample, struct cpu_stats* cpu) {
    __u8 present = 1;
    sample->header.type = RECORD_WALKED;
    if (!send(sample, cpu, record_bytes(sample))) {
        return false;
    }
    if (bpf_map_update_elem(&stacks, &sample->header.stack_id, &present, BPF_NOEXIST) == 0) {
        cpu->stacks_sent++;
    }
    return true;
}

static __always_inline void add_count(struct count* count, const struct count* more) {
    count->samples += more->samples;
    count->last_ns = more->last_ns;
    count->values[0] += more->values[0];
    count->values[1] += more->values[1];
}

// A thread runs on one CPU at a time, so nothing else touches its entry.
static __always_inline bool add_to_counts(__u32 period, const struct count_key* key,
                                          const struct count* more, struct cpu_stats* cpu) {
    void* counts = period % 2 ? (void*)&counts_odd : (void*)&counts_even;
    struct count* count = bpf_map_lookup_elem(counts, key);
    if (count) {
        add_count(count, more);
    } else if (bpf_map_update_elem(counts, key, more, BPF_NOEXIST) != 0) {
        return false;
    }
    cpu->counted += more->samples;
    return true;
}

static __always_inline bool count_sample(struct sample* sample, struct cpu_stats* cpu) {
    struct sample_header* header = &sample->header;
    compute_stack_id(sample);
    // A count would wake nobody.
    if (header->flags & SAMPLE_URGENT || !is_defined(sample)) {
        return define_stack(sample, cpu);
    }
    if (header->flags & SAMPLE_UNFINISHED) {
        return true;
    }
    struct count_key key = {.stack_id = header->stack_id,
                            .tid = header->tid,
                            .cpu_plus_one = header->cpu_plus_one,
                            .event = header->event};
    struct count one = {.samples = 1 + header->extra_weight,
                        .last_ns = header->time_ns,
                        .values = {header->amount}};
    __builtin_memcpy(key.thread_name, header->thread_name, COMM_BYTES);
    if (!config.timeline && add_to_counts(header->period, &key, &one, cpu)) {
        return true;
    }
    header->type = RECORD_SEEN;
    return send(sample, cpu, sizeof(*header));
}

// Sends the record and up to `most` bytes of the stack that sample->copy describes. Verified once.
__noinline int send_copy(__u64 most) {
    struct sample* sample = this_cpu_sample();
    struct cpu_stats* cpu = this_cpu_stats();
    if (!sample || !cpu) {
        return false;
    }
    if (sample->copy.bytes > most) {
        cut_copy(&sample->copy, most);
    }
    __u64 head_bytes = record_bytes(sample);
    __u64 address = sample->copy.address;
    __u64 end = address + sample->copy.bytes;
    // A slice has a constant size, so the last piece needs a whole page of room.
    __u64 last_piece = (end - 1) / PAGE_BYTES * PAGE_BYTES;
    __u64 offset = head_bytes + sizeof(sample->copy);
    __u64 bytes = offset + (last_piece > address ? last_piece - address : 0) + PAGE_BYTES;

    struct ring_record record;
    if (!reserve_record(&record, bytes)) {
        cpu->lost_ring_bytes += bytes;
        return false;
    }
    write_head(&record, &sample->header, head_bytes);
    write_part(&record, head_bytes, &sample->copy, sizeof(sample->copy));
    // Page by page: a large frame has pages that were never touched. Those come out as zeros.
    volatile struct walk* cursor = &sample->walk;
    cursor->window_address = address;
    for (int page = 0; page <= most_pages_of(&record); page++) {
        __u64 from = cursor->window_address;
        __u64 to = (from | (PAGE_BYTES - 1)) + 1;
        void* piece = page_of_record(&record, offset + (from - address));
        cursor->window_address = to;
        // Without a branch, which the verifier would follow on every turn.
        __u64 source =
            from + (sample->copy.gap_bytes & (__s64)(sample->copy.gap_address - 1 - from) >> 63);
        if (!piece) {
            break;
        }
        if (to >= end) {
            bpf_probe_read_user(piece, ((end - from - 1) & (PAGE_BYTES - 1)) + 1, (void*)source);
            break;
        }
        bpf_probe_read_user(piece, PAGE_BYTES - (from & (PAGE_BYTES - 1)), (void*)source);
    }
    submit_record(&record, wake_flag(sample, cpu));
    return true;
}

// Where returns are mitigated, each helper call costs more than moving a few kilobytes twice.
static __always_inline bool send_small_copy(struct sample* sample, struct cpu_stats* cpu) {
    __u64 bytes = sample->copy.bytes;
    __u64 head_bytes = record_bytes(sample);
    struct stack_copy* copy = (void*)&sample->header + head_bytes;
    barrier_var(bytes);
    if (bytes > SMALL_COPY_BYTES || bytes > config.copy_limit_bytes || sample->copy.gap_bytes ||
        bpf_probe_read_user(copy + 1, bytes, (void*)sample->copy.address) != 0) {
        return false;
    }
    *copy = sample->copy;
    return bpf_ringbuf_output(&ring, &sample->header, head_bytes + sizeof(*copy) + bytes,
                              wake_flag(sample, cpu)) == 0;
}

// What a copy from `start` to `end` leaves out, at sample->second_stack.gap_address.
static __always_inline __u64 interpreter_gap_bytes(const struct sample* sample, __u64 start,
                                                   __u64 end) {
    const struct second_stack* second = &sample->second_stack;
    return sample->header.flags & SAMPLE_INTERPRETED && start < second->gap_address &&
                   second->gap_address < second->gap_end && second->gap_end < end
               ? second->gap_end - second->gap_address
               : 0;
}

static __always_inline bool hand_over(struct cpu_stats* cpu, struct sample* sample) {
    struct pt_regs* registers = user_registers(bpf_get_current_task_btf());
    struct stack_copy* copy = &sample->copy;
    struct walk* walk = &sample->walk;
    __u64 end = confirm_stack_end(sp_of(registers), walk->stack_end,
                                  interpreter_gap_bytes(sample, sp_of(registers), walk->stack_end));
    save_registers(copy->registers, registers);
    // From the leaf the recorder has every register, so it starts over if all of the stack fits.
    __u64 used = end - sp_of(registers);
    copy->has_all_registers =
        !sample->header.user_frames ||
        (used - interpreter_gap_bytes(sample, sp_of(registers), end) + RED_ZONE_BYTES <=
             config.copy_limit_bytes &&
         end - walk->sp <= used);
    if (copy->has_all_registers) {
        sample->word_count -= sample->header.user_frames;
        sample->header.user_frames = 0;
        copy->pc_is_exact = true;
    } else {
        copy->registers[DWARF_RETURN] = walk->link;
        copy->registers[DWARF_PC] = walk->pc;
        copy->registers[DWARF_SP] = walk->sp;
        copy->registers[DWARF_BP] = walk->bp;
        copy->pc_is_exact = walk->pc_is_exact;
        end = confirm_stack_end(walk->sp, find_stack_end(bpf_get_current_task_btf(), walk->sp), 0);
    }
    void* code = (void*)(copy->registers[DWARF_PC] - CODE_REACH_BYTES);
    copy->code_bytes =
        sample->has_jit && bpf_probe_read_user(copy->code, sizeof(copy->code), code) == 0
            ? sizeof(copy->code)
            : 0;
    copy->address = copy->registers[DWARF_SP] - RED_ZONE_BYTES;
    copy->gap_address = sample->second_stack.gap_address;
    copy->gap_bytes = interpreter_gap_bytes(sample, copy->address, end);
    copy->bytes = end ? end - copy->address - copy->gap_bytes : BLIND_COPY_BYTES;
    add_other_stacks(end);
    sample->header.type = RECORD_COPY;
    // Used once, by an unfinished event.
    sample->header.stack_id = mix(sample->header.tid, sample->header.time_ns);
    // The leaf end of a stack is worth more than no sample.
    return send_small_copy(sample, cpu) || send_copy(config.copy_limit_bytes) ||
           (copy->bytes > BLIND_COPY_BYTES && send_copy(BLIND_COPY_BYTES));
}
