#include "record/source/bpf/libbpf_support.h"

#include <bpf/libbpf.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "record/source/bpf/kernel_features.h"
#include "record/system/files.h"
#include "record/system/shortage_watch.h"

namespace erecord {

namespace {

// libbpf takes some shortages for a missing file or kernel feature, and goes on. Only errno tells.
int watch_libbpf(libbpf_print_level, const char*, va_list) {
    note_shortage(errno);
    return 0;
}

int print_libbpf_warning(libbpf_print_level level, const char* format, va_list arguments) {
    watch_libbpf(level, format, arguments);
    return level == LIBBPF_WARN ? std::vfprintf(stderr, format, arguments) : 0;
}

}  // namespace

void listen_to_libbpf(bool prints_warnings) {
    libbpf_set_print(prints_warnings ? print_libbpf_warning : watch_libbpf);
}

void fail_to(const char* step, int error) {
    const std::string what = fmt::format("cannot {} the BPF programs", step);
    if (note_shortage(error)) {
        const ecap::Error shortage = ecap::system_error(what, error);
        const char* or_less = error == ENOMEM ? ", or choose smaller sizes with --map-size" : "";
        throw ecap::Error(shortage.what(), shortage.hint() + or_less);
    }
    if (error == EPERM && is_bound_by_locked_memory()) {
        throw BpfUnavailable(ecap::Error(
            "this kernel counts BPF maps as locked memory, and the limit on that is too low",
            "use `ulimit -l unlimited`, or add the capability cap_sys_resource"));
    }
    if (error == EPERM) {
        throw BpfUnavailable(ecap::Error("no permission to use BPF",
                                         "run as root (sudo erecord ...) or with the capabilities "
                                         "that `erecord --check` lists"));
    }
    if (::access("/sys/kernel/btf/vmlinux", R_OK) != 0) {
        throw BpfUnavailable(ecap::Error("this kernel has no BTF (/sys/kernel/btf/vmlinux)",
                                         "use a kernel built with CONFIG_DEBUG_INFO_BTF"));
    }
    throw BpfUnavailable(
        ecap::system_error(what, error, "use Linux 5.10 or later; -v shows the kernel's reasons"));
}

uint64_t memory_bytes(const bpf_map* map) {
    const auto info = read_file(fmt::format("/proc/self/fdinfo/{}", bpf_map__fd(map)));
    const uint64_t charged = to_number(field_of(info.value_or(""), "memlock:"));
    // Older kernels count nothing for a ring.
    return bpf_map__type(map) == BPF_MAP_TYPE_RINGBUF
               ? std::max<uint64_t>(charged, bpf_map__max_entries(map))
               : charged;
}

std::shared_ptr<void> share_memory(const bpf_map* map, size_t& entries, size_t entry_bytes) {
    entries = bpf_map__max_entries(map);
    const size_t bytes = entries * entry_bytes;
    void* memory = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(map), 0);
    if (memory == MAP_FAILED) {
        fail_to("share memory with", errno);
    }
    return {memory, [bytes](void* start) { ::munmap(start, bytes); }};
}

}  // namespace erecord
