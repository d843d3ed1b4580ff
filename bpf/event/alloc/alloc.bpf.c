// What allocates memory: a stack for each sampled call, and a note when its block is released.

#define MAY_BE_PREEMPTED

#include "bpf/core/stages.h"
#include "bpf/event/alloc/calls.h"
#include "bpf/stepping_runtimes.h"

// Longer than this, a sample has been preempted.
#define MOST_SAMPLE_NS 500000

// By pid.
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __type(key, __u32);
    __type(value, struct probed_process);
} probed SEC(".maps");

// The indexes of `scratch` that no thread holds. The one that was last given back is the warmest.
struct {
    __uint(type, BPF_MAP_TYPE_STACK);
    __type(value, __u32);
} free_scratch SEC(".maps");

static __always_inline bool hold_scratch(void) {
    __u32 thread = bpf_get_current_pid_tgid();
    __u32 index;
    if (bpf_map_pop_elem(&free_scratch, &index) != 0) {
        return false;
    }
    if (bpf_map_update_elem(&scratch_holders, &thread, &index, BPF_ANY) != 0) {
        bpf_map_push_elem(&free_scratch, &index, 0);
        return false;
    }
    return true;
}

static __always_inline void give_scratch_back(void) {
    __u32 thread = bpf_get_current_pid_tgid();
    __u32 index = scratch_index();
    bpf_map_delete_elem(&scratch_holders, &thread);
    bpf_map_push_elem(&free_scratch, &index, 0);
}

static __always_inline void end_sample(struct sample* sample, struct cpu_stats* cpu,
                                       bool was_sent) {
    struct heap_stats* stats = was_sent ? NULL : this_cpu_heap();
    if (stats) {
        struct block_key key = {current_life(),
                                (__u64)sample->event_words[1] << 32 | sample->event_words[0]};
        bpf_map_delete_elem(&blocks, &key);
        lose(stats, HEAP_RING_FULL);
    }
    __u64 took_ns = bpf_ktime_get_ns() - sample->header.time_ns;
    cpu->busy_ns += took_ns < MOST_SAMPLE_NS ? took_ns : MOST_SAMPLE_NS;
    leave_period(cpu);
    give_scratch_back();
}

static __always_inline void follow_block(const struct hit* hit, struct heap_note* note) {
    __u8 present = 1;
    if ((note->kind == NOTE_BLOCK || note->kind == NOTE_COLLECTED_BLOCK) &&
        bpf_map_update_elem(&blocks, &note->block, &present, BPF_ANY) != 0) {
        note->kind = NOTE_UNFOLLOWED;
        lose(hit->stats, HEAP_BLOCKS_FULL);
    }
}

static __always_inline void take_sample(void* context, const struct hit* hit,
                                        struct heap_note* note) {
    struct target* target = NULL;
    enum verdict verdict = judge(hit->task, hit->pid, &target);
    if (verdict != SAMPLE && verdict != SAMPLE_NEWCOMER) {
        return;
    }
    if (!hold_scratch()) {
        lose(hit->stats, HEAP_NO_SCRATCH);
        return;
    }
    struct cpu_stats* cpu = this_cpu_stats();
    struct sample* sample = this_cpu_sample();
    if (!cpu || !sample) {
        return;
    }
    enter_period(cpu);
    begin_sample(sample, hit->task, hit->pid, bpf_ktime_get_ns());
    sample->header.cpu_plus_one = bpf_get_smp_processor_id() + 1;
    sample->header.flags |= verdict == SAMPLE_NEWCOMER ? SAMPLE_URGENT : 0;
    sample->event_words[0] = note->block.address;
    sample->event_words[1] = note->block.address >> 32;
    follow_block(hit, note);
    bool was_sent = send_note(note, sample->header.tid, sample->header.period);
    if (was_sent) {
        if (begin_user_stack(sample, hit->task, target)) {
            go_to_next_stage(context, sample);
        }
        go_to_last_stage(context, sample);
#ifdef FOR_OLD_KERNELS
        was_sent = !has_tail_calls() && deliver(sample, cpu);
#endif
    }
    end_sample(sample, cpu, was_sent);
}

// True where `note` is to be sampled. So for the next.
static __always_inline bool on_sampler_news(const struct hit* hit, struct heap_note* note) {
    __u64 news = argument_of(hit->registers, 0) & ((1 << NEWS_SHIFT) - 1);
    __u64 first_interval = 1ULL << (argument_of(hit->registers, 0) >> NEWS_SHIFT & 31);
    __u64 address = argument_of(hit->registers, 1);
    __u64 size = argument_of(hit->registers, 2);
    if (news == NEWS_OF_FREE) {
        release_block(hit, address);
    } else if (news == NEWS_OF_UNMAPPING) {
        release_range(hit, address, size);
    } else if (news == NEWS_OF_FAILED_RESIZE) {
        lose(hit->stats, HEAP_RESIZE_FAILED);
    } else if (draw(hit, note, size, first_interval)) {
        note->block.address = address;
        note->kind = news == NEWS_OF_BLOCK ? NOTE_BLOCK : NOTE_MAPPING;
        if (news == NEWS_OF_UNFOLLOWED_BLOCK) {
            note->kind = NOTE_UNFOLLOWED;
            lose(hit->stats, HEAP_SAMPLER_FULL);
        }
        return news != NEWS_OF_REMAPPING || is_anonymous_memory(address);
    }
    return false;
}

static __always_inline bool on_collector(const struct hit* hit,
                                         const struct probed_process* process, __u32 call,
                                         struct heap_note* note) {
    if (call == CALL_COLLECTED_SAMPLE) {
        __u64 interval = process->interval_distance
                             ? read_word(pc_of(hit->registers) + process->interval_distance)
                             : USUAL_COLLECTED_INTERVAL;
        note->block.address = collected_block_of(hit->registers);
        note->kind = NOTE_COLLECTED_BLOCK;
        note->record = collected_record_of(hit->registers);
        return draw(hit, note, collected_size_of(hit->registers), interval > 1 ? interval : 0);
    }
    if (call == CALL_COLLECTED_FREE) {
        release_block(hit, swept_block_of(hit->registers));
    } else {
        tell(hit->life, call == CALL_END_OF_MARKING ? NOTE_END_OF_MARKING : NOTE_END_OF_SWEEPING, 0,
             0);
    }
    return false;
}

static __always_inline bool handle(const struct hit* hit, __u32 call, struct heap_note* note) {
    __u32 pid = hit->pid;
    struct probed_process* process = bpf_map_lookup_elem(&probed, &pid);
    if (!process) {
        return call == CALL_SAMPLER && on_sampler_news(hit, note);
    }
    add_atomically(&process->hits[call], 1);
    bool is_sampled = false;
    if (call > CALL_SAMPLER) {
        is_sampled = on_collector(hit, process, call, note);
    } else if (call == CALL_SAMPLER) {
        is_sampled = process->stage == STAGE_SAMPLER && on_sampler_news(hit, note);
    } else if (process->stage == STAGE_FOLLOWING || process->stage == STAGE_ENTRIES) {
        is_sampled = call <= CALL_RETURN_OF_ARGUMENT ? on_return(hit, process, call, note)
                                                     : on_entry(hit, process, call, note);
    }
    return is_sampled && !(note->kind == NOTE_MAPPING && process->has_collected_heap);
}

SEC("uprobe")
int on_probe(void* context) {
    struct hit hit = {.task = bpf_get_current_task_btf(), .stats = this_cpu_heap()};
    if (!hit.stats) {
        return 0;
    }
#ifdef FOR_OLD_KERNELS
    __u64 call = hit.stats->call;
#else
    __u64 call = bpf_get_attach_cookie(context);
#endif
    hit.registers = user_registers(hit.task);
    hit.pid = pid_of(hit.task);
    hit.life = current_life();
    struct heap_note note = {.block.life = hit.life};
    barrier_var(call);
    if (call < HEAP_CALLS && handle(&hit, call, &note)) {
        take_sample(context, &hit, &note);
    }
    return 0;
}

SEC("uprobe")
int last_stage(void* context) {
    struct cpu_stats* cpu = this_cpu_stats();
    struct sample* sample = this_cpu_sample();
    if (cpu && sample) {
        end_sample(sample, cpu, deliver(sample, cpu));
    }
    return 0;
}

#ifdef FOR_OLD_KERNELS
// Such a kernel gives a probe no cookie, so each kind has a program, in the order of heap_call. It
// does not preempt them.
#define PROBE_OF(name)                                    \
    SEC("uprobe") int on_##name(void* context) {          \
        struct heap_stats* stats = this_cpu_heap();       \
        if (stats) {                                      \
            stats->call = CALL_##name;                    \
            bpf_tail_call(context, &stages, FIRST_STAGE); \
        }                                                 \
        return 0;                                         \
    }
FOR_EACH_HEAP_CALL(PROBE_OF)
#endif
