#include "record/source/bpf/alloc/uprobes.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <link.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <algorithm>
#include <system_error>

#include "record/source/bpf/kernel_features.h"
#include "record/system/clock.h"
#include "record/system/files.h"

// Two functions to time probes on. The kernel emulates a nop, and steps through an addition.
asm(".text\n"
    ".type erecord_nop, %function\n"
    "erecord_nop:\n"
    ".cfi_startproc\n"
    "nop\n"
    "ret\n"
    ".cfi_endproc\n");
extern "C" __attribute__((visibility("hidden"))) uint64_t erecord_nop(uint64_t);

namespace erecord {
namespace {

__attribute__((noinline)) uint64_t add_one(uint64_t number) {
    return number + 1;
}

// BPF_TRACE_UPROBE_MULTI of Linux 6.6, and its part of bpf_attr.
constexpr int kAttachTypeOfSets = 48;
struct SetAttributes {
    uint32_t program = 0;
    uint32_t target = 0;
    uint32_t attach_type = kAttachTypeOfSets;
    uint32_t flags = 0;
    const char* path = nullptr;
    const uint64_t* offsets = nullptr;
    const uint64_t* counter_offsets = nullptr;
    const uint64_t* cookies = nullptr;
    uint32_t count = 0;
    uint32_t probe_flags = 0;
    uint32_t pid = 0;
    uint32_t unused = 0;
};

int keep(long result, ProbeLinks& links) {
    if (result < 0) {
        return errno;
    }
    links.emplace_back(static_cast<int>(result));
    return 0;
}

int create_set(const SetAttributes& attributes, ProbeLinks& links) {
    return keep(::syscall(SYS_bpf, BPF_LINK_CREATE, &attributes, sizeof(attributes)), links);
}

uint64_t offset_in_own_file(uint64_t (*function)(uint64_t)) {
    auto address = reinterpret_cast<uint64_t>(function);
    // The first object is the program.
    ::dl_iterate_phdr(
        [](dl_phdr_info* program, size_t, void* place) {
            uint64_t& wanted = *static_cast<uint64_t*>(place);
            for (const auto& part : std::span(program->dlpi_phdr, program->dlpi_phnum)) {
                const uint64_t distance = wanted - program->dlpi_addr - part.p_vaddr;
                if (part.p_type == PT_LOAD && distance < part.p_filesz) {
                    wanted = part.p_offset + distance;
                    break;
                }
            }
            return 1;
        },
        &address);
    return address;
}

// The median of a few rounds, as any may be interrupted.
uint64_t time_call(uint64_t (*probed)(uint64_t)) {
    // Or else the compiler would leave the calls out.
    uint64_t (*volatile function)(uint64_t) = probed;
    constexpr uint64_t kCalls = 20;
    std::array<uint64_t, 7> rounds{};
    for (uint64_t& round_ns : rounds) {
        const uint64_t start_ns = now_ns();
        for (uint64_t call = 0; call < kCalls; ++call) {
            function(0);
        }
        round_ns = now_ns() - start_ns;
    }
    std::ranges::sort(rounds);
    return rounds[rounds.size() / 2] / kCalls;
}

}  // namespace

// The first kernels with sets took the pid for a thread's. The fix came with a check of its sign.
int attach_type_for_sets() {
    if (kernel_features().is_old() || pretends_to_lack("uprobe_multi")) {
        return 0;
    }
    const bpf_insn code[] = {{BPF_ALU64 | BPF_MOV, BPF_REG_0, 0, 0, 0},
                             {BPF_JMP | BPF_EXIT, 0, 0, 0, 0}};
    bpf_prog_load_opts options{.sz = sizeof(options)};
    // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): the headers are older.
    options.expected_attach_type = static_cast<bpf_attach_type>(kAttachTypeOfSets);
    const ecap::UniqueFd program(std::max(
        bpf_prog_load(BPF_PROG_TYPE_KPROBE, nullptr, "GPL", code, std::size(code), &options), -1));
    const uint64_t offset = 0;
    const auto error_for = [&](uint32_t pid) {
        ProbeLinks none;
        return create_set({.program = static_cast<uint32_t>(program.get()),
                           .path = "/",
                           .offsets = &offset,
                           .count = 1,
                           .pid = pid},
                          none);
    };
    return program && error_for(0) == EBADF && error_for(-1) == EINVAL ? kAttachTypeOfSets : 0;
}

int Uprobes::attach_set(const std::string& path, std::span<const Probe> probes, uint32_t pid,
                        ProbeLinks& links) const {
    std::vector<uint64_t> offsets;
    std::vector<uint64_t> calls;
    for (const Probe& probe : probes) {
        offsets.push_back(probe.file_offset);
        calls.push_back(static_cast<uint64_t>(probe.call));
    }
    return create_set({.program = static_cast<uint32_t>(programs_[0]),
                       .path = path.c_str(),
                       .offsets = offsets.data(),
                       .cookies = calls.data(),
                       .count = static_cast<uint32_t>(offsets.size()),
                       .pid = pid},
                      links);
}

// It is not inherited: the kernel would look for the path in the memory of whoever forks.
int Uprobes::attach_one(const std::string& path, const Probe& probe, uint32_t pid,
                        ProbeLinks& links) const {
    static const auto type = read_file("/sys/bus/event_source/devices/uprobe/type");
    if (!type) {
        return EOPNOTSUPP;
    }
    perf_event_attr attributes{.type = static_cast<uint32_t>(to_number(*type)),
                               .size = sizeof(attributes)};
    attributes.uprobe_path = reinterpret_cast<uint64_t>(path.c_str());
    attributes.probe_offset = probe.file_offset;
    // The program runs on every CPU, whichever is named.
    const ecap::UniqueFd event(static_cast<int>(
        ::syscall(SYS_perf_event_open, &attributes, pid != 0 ? static_cast<int>(pid) : -1,
                  pid != 0 ? -1 : ::sched_getcpu(), -1, PERF_FLAG_FD_CLOEXEC)));
    if (!event) {
        return errno;
    }
    const int program = programs_.at(static_cast<size_t>(probe.call));
    if (!has_cookies_) {
        return ::ioctl(event.get(), PERF_EVENT_IOC_SET_BPF, program) != 0
                   ? errno
                   : keep(::fcntl(event.get(), F_DUPFD_CLOEXEC, 0), links);
    }
    bpf_link_create_opts options{.sz = sizeof(options)};
    options.perf_event.bpf_cookie = static_cast<uint64_t>(probe.call);
    return keep(bpf_link_create(program, event.get(), BPF_PERF_EVENT, &options), links);
}

int Uprobes::attach(int file, std::span<const Probe> probes, uint32_t pid,
                    ProbeLinks& links) const {
    const std::string path = fmt::format("/proc/self/fd/{}", file);
    if (has_sets_) {
        return probes.empty() ? 0 : attach_set(path, probes, pid, links);
    }
    for (const Probe& probe : probes) {
        if (const int error = attach_one(path, probe, pid, links)) {
            return error;
        }
    }
    return 0;
}

void Uprobes::detach(ProbeLinks& links) {
    std::ranges::move(links, std::back_inserter(to_detach_));
    links.clear();
    is_detaching();
}

bool Uprobes::is_detaching() {
    if (detaching_.valid() &&
        detaching_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
        return true;
    }
    if (to_detach_.empty()) {
        return false;
    }
    try {
        detaching_ =
            std::async(std::launch::async,
                       [links = std::exchange(to_detach_, {})]() mutable { links.clear(); });
    } catch (const std::system_error&) {
        // They were closed here, with the task that found no thread.
        return false;
    }
    return true;
}

const HitCosts& Uprobes::costs() {
    if (costs_.stepped_ns == 0) {
        const ecap::UniqueFd own = open_file("/proc/self/exe", O_PATH);
        const Probe probes[] = {{offset_in_own_file(erecord_nop), HeapCall::kFree},
                                {offset_in_own_file(add_one), HeapCall::kFree}};
        ProbeLinks links;
        // Where it cannot be measured, that of a virtual machine errs on the targets' side.
        costs_ = attach(own.get(), probes, ::getpid(), links) == 0
                     ? HitCosts{time_call(erecord_nop), time_call(add_one)}
                     : HitCosts{1000, 5000};
        detach(links);
    }
    return costs_;
}

}  // namespace erecord
