#include "record/session/check.h"

#include <fmt/format.h>
#include <linux/capability.h>
#include <sys/utsname.h>

#include <functional>

#include "format/base/error.h"
#include "record/session/backend.h"
#include "record/source/bpf/bpf_source.h"
#include "record/source/bpf/kernel_features.h"
#include "record/source/kernel_bugs.h"
#include "record/source/perf/locked_memory.h"
#include "record/source/perf/perf_events.h"
#include "record/source/perf/process_events.h"
#include "record/source/sampling_settings.h"
#include "record/stack/registry.h"
#include "record/system/cpus.h"
#include "record/system/files.h"
#include "record/system/own_rights.h"
#include "record/system/poller.h"
#include "record/system/proc/cgroups.h"

namespace erecord {
namespace {

struct Capability {
    int number;
    const char* name;
    const char* purpose;
};

constexpr Capability kCapabilities[] = {
    {CAP_BPF, "CAP_BPF", "load the BPF programs"},
    {CAP_PERFMON, "CAP_PERFMON", "sample on every CPU"},
    {CAP_SYS_PTRACE, "CAP_SYS_PTRACE", "read other users' processes"},
    {CAP_DAC_READ_SEARCH, "CAP_DAC_READ_SEARCH", "read other users' binaries"},
    {CAP_CHECKPOINT_RESTORE, "CAP_CHECKPOINT_RESTORE", "read deleted libraries"},
    {CAP_SYSLOG, "CAP_SYSLOG", "match kernel frames to a vmlinux"},
};

void print_row(bool is_fine, std::string_view subject, std::string_view detail,
               std::string_view fix = {}) {
    fmt::print("{:<4}{:<24}{}\n", is_fine ? "ok" : "NO", subject, detail);
    if (!is_fine && !fix.empty()) {
        fmt::print("{:28}fix: {}\n", "", fix);
    }
}

bool try_row(std::string_view subject, std::string_view detail,
             const std::function<void()>& attempt) {
    try {
        attempt();
    } catch (const ecap::Error& error) {
        print_row(false, subject, error.what(), error.hint());
        return false;
    }
    print_row(true, subject, detail);
    return true;
}

std::string sysctl(const std::string& name) {
    const std::string value = read_file("/proc/sys/kernel/" + name).value_or("unknown\n");
    return value.substr(0, value.find('\n'));
}

void check_capabilities() {
    std::string all;
    for (const Capability& capability : kCapabilities) {
        all += fmt::format("{}{}", all.empty() ? "" : ",", capability.name);
    }
    bool holds_all = true;
    for (const Capability& capability : kCapabilities) {
        const bool is_held = holds_capability(capability.number);
        print_row(is_held, capability.name, fmt::format("to {}", capability.purpose));
        holds_all &= is_held;
    }
    if (!holds_all) {
        fmt::print("{:28}fix: use sudo, or: sudo setcap {}+ep {}\n", "", all,
                   link_target("/proc/self/exe"));
    }
}

// Returns whether `auto` may use BPF.
bool check_kernel_bugs() {
    bool has_any = false;
    for (const KernelPath path : {KernelPath::kBpfSampling, KernelPath::kListingSleepers,
                                  KernelPath::kPerfOnCgroup, KernelPath::kPerfInKernelCode}) {
        if (const auto bug = find_kernel_bug(path)) {
            print_row(false, "kernel bugs", bug->description, bug->cure);
            has_any = true;
        }
    }
    if (!has_any) {
        print_row(true, "kernel bugs", "none known that erecord can trigger");
    }
    return !find_kernel_bug(KernelPath::kBpfSampling);
}

void check_kernel_walk() {
    const KernelFeatures& kernel = kernel_features();
    print_row(!kernel.is_old(), "--unwind kernel",
              kernel.is_old() ? "this kernel lacks " + kernel.missing_helpers
                              : "BPF can walk native stacks",
              "use Linux 6.1 or later; here BPF copies every stack, up to 1 MiB");
}

}  // namespace

int check(const Options& options) {
    utsname system{};
    ::uname(&system);
    const Cpus cpus(options.cpus);
    print_row(true, "kernel",
              fmt::format("Linux {} on {}, {} CPUs online", system.release, system.machine,
                          cpus.online().size()));
    const bool is_bpf_safe = check_kernel_bugs();
    print_row(::access("/sys/kernel/btf/vmlinux", R_OK) == 0, "BTF", "/sys/kernel/btf/vmlinux",
              "use a kernel built with CONFIG_DEBUG_INFO_BTF");
    check_capabilities();

    Poller poller;
    LockedMemory memory;
    ProcessEvents events({kEveryTask}, memory, poller);
    const NamePattern any_name("^erecord-check$");
    std::unique_ptr<BpfSource> source;
    const bool has_bpf = try_row("BPF programs", "they load and attach", [&] {
        source = open_bpf_source(options.sampling, Scope{.name = &any_name}, cpus, events, poller);
    });
    if (has_bpf) {
        try_row("BPF walkers", "those of all interpreters load", [&] {
            for (const std::string& name : Registry::built_in().stages()) {
                source->load_walker(name);
            }
        });
        source.reset();
        check_kernel_walk();
    }
    const perf_event_attr tick = tick_event(options.sampling.period_ns());
    const bool has_timers = try_row("whole CPUs", "for BPF, -a, --name and cgroups", [&] {
        open_perf_event(tick, kEveryTask, cpus.online().front());
    });
    const bool has_perf = try_row("your own processes",
                                  fmt::format("--backend perf; kernel.perf_event_paranoid is {}",
                                              sysctl("perf_event_paranoid")),
                                  [&] {
                                      perf_event_attr user_only = tick;
                                      user_only.exclude_kernel = 1;
                                      open_perf_event(user_only, ::getpid(), cpus.online().front());
                                  });
    print_row(!cgroup_mount_point().empty(), "cgroup v2",
              cgroup_mount_point().empty() ? "not mounted, so no --cgroup, --unit or --container"
                                           : cgroup_mount_point(),
              "mount -t cgroup2 none /sys/fs/cgroup");
    print_row(sysctl("kptr_restrict") != "2", "kernel addresses",
              fmt::format("kernel.kptr_restrict is {}", sysctl("kptr_restrict")),
              has_bpf && kernel_features().names_addresses
                  ? "kernel frames are named all the same; for their lines, set it to 1"
                  : "for the names of kernel frames, set it to 1");
    print_row(true, "highest -F", sysctl("perf_event_max_sample_rate"));

    const bool is_full = is_bpf_safe && has_bpf && has_timers;
    fmt::print("\nerecord {}.\n", is_full    ? "can record here, with BPF"
                                  : has_perf ? "can record here, but only with the perf backend"
                                             : "cannot record here");
    return is_full || has_perf ? 0 : kExitFailure;
}

}  // namespace erecord
