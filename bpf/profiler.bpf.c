#include "bpf/deliver.h"
#include "bpf/runtime/interpreters.h"
#include "bpf/sample.h"
#include "bpf/targets.h"
#include "bpf/walk.h"

// The kernel lends its stack and memory helpers only to programs with a GPL-compatible licence.
char LICENSE[] SEC("license") = "Dual BSD/GPL";

static __always_inline bool deliver(struct sample* sample, struct cpu_stats* cpu,
                                    struct task_struct* task, const struct target* target) {
    if (!has_user_stack(task)) {
        sample->header.ending = WALK_NO_USER_STACK;
        sample->header.type = RECORD_WALKED;
        return send(sample, cpu, record_bytes(sample));
    }
    struct pt_regs* registers = user_registers(task);
    if (is_32_bit(registers)) {
        sample->header.flags |= SAMPLE_32_BIT;
    } else if (target && is_same_program(target, task)) {
        sample->header.rules_key = target->rules_key;
        add_interpreter_frames(sample, task, &target->interpreter);
    }
    if (!add_user_frames(sample, registers)) {
        return hand_over(sample, registers);
    }
    return count_sample(sample, cpu);
}

SEC("perf_event")
int on_tick(void* context) {
    __u64 now_ns = bpf_ktime_get_ns();
    struct cpu_stats* cpu = this_cpu_stats();
    struct sample* sample = this_cpu_sample();
    if (!cpu || !sample) {
        return 0;
    }
    struct task_struct* task = bpf_get_current_task_btf();
    struct target* target = NULL;
    __u32 pid = pid_of(task);
    enum verdict verdict = judge(task, pid, &target);
    if (verdict != IGNORE) {
        // Atomic for its barrier: the recorder must see it before this program reads `control`.
        __sync_fetch_and_add(&cpu->entered, 1);
        cpu->taken++;
        if (verdict == NO_ROOM) {
            cpu->lost[LOST_PIDS_FULL]++;
        } else if (verdict == INVISIBLE) {
            cpu->lost[LOST_OTHER_NAMESPACE]++;
        } else {
            begin_sample(sample, task, pid, now_ns);
            sample->header.flags |= verdict == SAMPLE_NEWCOMER ? SAMPLE_URGENT : 0;
            if (interrupted_kernel(context)) {
                add_kernel_frames(context, sample, 0);
            }
            if (!deliver(sample, cpu, task, target)) {
                cpu->lost[LOST_RING_FULL]++;
            }
        }
        __sync_fetch_and_add(&cpu->left, 1);
    }
    cpu->busy_ns += bpf_ktime_get_ns() - now_ns;
    return 0;
}

char kernel_name[KERNEL_NAME_BYTES];

// Run by the recorder. One lookup takes microseconds; reading /proc/kallsyms takes tens of
// milliseconds, and misses what is loaded later.
SEC("syscall")
int name_kernel_address(const __u64* address) {
    return BPF_SNPRINTF(kernel_name, sizeof(kernel_name), "%pS", *address);
}
