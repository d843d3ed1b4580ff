#include "record/source/bpf/kernel_features.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <linux/capability.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "format/base/unique_fd.h"
#include "record/system/own_rights.h"

namespace erecord {
namespace {

struct Helper {
    const char* name;
    bpf_func_id id;
};

constexpr Helper kHelpers[] = {
    {"bpf_get_current_task_btf", BPF_FUNC_get_current_task_btf},
    {"bpf_task_pt_regs", BPF_FUNC_task_pt_regs},
    {"bpf_find_vma", BPF_FUNC_find_vma},
    {"bpf_loop", BPF_FUNC_loop},
    {"bpf_ringbuf_reserve_dynptr", BPF_FUNC_ringbuf_reserve_dynptr},
    {"bpf_dynptr_data", BPF_FUNC_dynptr_data},
};

bool has(const Helper& helper) {
    return !pretends_to_lack(helper.name) &&
           libbpf_probe_bpf_helper(BPF_PROG_TYPE_PERF_EVENT, helper.id, nullptr) != 0;
}

// Whether it may depends on the CPU's JIT, and on that being switched on.
bool allows_tail_call_beside_function() {
    const ecap::UniqueFd stages(
        std::max(bpf_map_create(BPF_MAP_TYPE_PROG_ARRAY, nullptr, 4, 4, 1, nullptr), -1));
    if (!stages) {
        return true;
    }
    const bpf_insn code[] = {
        {BPF_LD | BPF_IMM | BPF_DW, BPF_REG_2, BPF_PSEUDO_MAP_FD, 0, stages.get()},
        {},
        {BPF_ALU64 | BPF_MOV, BPF_REG_3, 0, 0, 0},
        {BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_tail_call},
        {BPF_JMP | BPF_CALL, 0, BPF_PSEUDO_CALL, 0, 1},
        {BPF_JMP | BPF_EXIT, 0, 0, 0, 0},
        {BPF_ALU64 | BPF_MOV, BPF_REG_0, 0, 0, 0},
        {BPF_JMP | BPF_EXIT, 0, 0, 0, 0},
    };
    const int result =
        bpf_prog_load(BPF_PROG_TYPE_PERF_EVENT, nullptr, "GPL", code, std::size(code), nullptr);
    const ecap::UniqueFd program(std::max(result, -1));
    return result != -EINVAL;
}

KernelFeatures probe() {
    KernelFeatures features;
    for (const Helper& helper : kHelpers) {
        if (!has(helper)) {
            features.missing_helpers += features.is_old() ? ", " : "";
            features.missing_helpers += helper.name;
        }
    }
    features.names_addresses = has({"bpf_snprintf", BPF_FUNC_snprintf}) &&
                               libbpf_probe_bpf_prog_type(BPF_PROG_TYPE_SYSCALL, nullptr) == 1;
    features.has_tail_calls = !features.is_old() || (!pretends_to_lack("bpf_tail_call") &&
                                                     allows_tail_call_beside_function());
    return features;
}

// 0 where it can be made.
int error_of_array(uint32_t entries) {
    const int result = bpf_map_create(BPF_MAP_TYPE_ARRAY, nullptr, 4, 4, entries, nullptr);
    return ecap::UniqueFd(std::max(result, -1)) ? 0 : -result;
}

}  // namespace

const KernelFeatures& kernel_features() {
    static const KernelFeatures features = probe();
    return features;
}

bool pretends_to_lack(const char* feature) {
    const char* lacking = std::getenv("ERECORD_TEST_KERNEL_LACKS");
    return lacking && std::strstr(lacking, feature);
}

// Such a kernel refuses with EPERM, as for a missing privilege. But it looks at a request first.
bool is_bound_by_locked_memory() {
    const bool is_privileged = holds_capability(CAP_SYS_ADMIN) ||
                               (holds_capability(CAP_BPF) && holds_capability(CAP_PERFMON));
    rlimit limit{};
    if (!is_privileged || own_user_namespace() != 0 || error_of_array(0) != EINVAL ||
        ::getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) {
        return false;
    }
    const rlimit none{0, limit.rlim_max};
    ::setrlimit(RLIMIT_MEMLOCK, &none);
    const int error = error_of_array(1);
    ::setrlimit(RLIMIT_MEMLOCK, &limit);
    return error == EPERM;
}

}  // namespace erecord
