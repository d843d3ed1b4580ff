// Makes a target of each process that takes a name which --name matches. It is loaded only for that
// option, and a name that does not match never leaves the kernel.
#pragma once

#include "bpf/core/process_programs.h"

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __type(key, __u32);
    __type(value, struct name_state);
} name_states SEC(".maps");

static __always_inline bool name_matches(const char* address) {
    __u8 name[COMM_BYTES] = {};
    bpf_probe_read_kernel_str(name, sizeof(name), address);
    __u32 number = NAME_FIRST_STATE;
    for (int i = 0; i < COMM_BYTES && number >= NAME_FIRST_STATE; i++) {
        __u32 key = number;
        const struct name_state* state = bpf_map_lookup_elem(&name_states, &key);
        if (!state) {
            return false;
        }
        number = state->next[name[i]];
    }
    return number == NAME_MATCHES;
}

// An exec renames too, before the new program is mapped.
static __always_inline void follow_rename(__u64* arguments) {
    struct task_struct* task = bpf_get_current_task_btf();
    struct task_struct* renamed = (void*)arguments[0];
    if (!name_matches((const char*)arguments[1]) ||
        BPF_CORE_READ(renamed, pid) != KERNEL_FIELD(task, tgid) ||
        (KERNEL_FIELD(task, flags) & PF_KTHREAD)) {
        return;
    }
    __u32 pid = pid_of(task);
    if (!pid || find_target(task, pid)) {
        return;
    }
    if (!adopt(task, pid)) {
        note_untracked_process();
    } else if (!is_in_execve(task)) {
        // Its mappings can be read only while it lives.
        wake_recorder();
    }
}

SEC("raw_tp/task_rename")
int on_rename(__u64* arguments) {
    return timed(follow_rename, arguments);
}
