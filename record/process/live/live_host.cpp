#include "record/process/live/live_host.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <csignal>

#include "format/base/limits.h"
#include "format/elf/elf_identity.h"
#include "format/elf/symbol_table.h"
#include "record/process/live/mapped_files.h"
#include "record/process/live/snapshot.h"
#include "record/system/clock.h"
#include "record/system/files.h"
#include "record/system/proc/procfs.h"
#include "record/system/shortage_watch.h"

namespace erecord {
namespace {

class LiveMemory final : public ProcessMemory {
public:
    LiveMemory(uint32_t pid, uint32_t tid) : file_(pid, tid) {}

    bool is_open() const override { return file_.is_open(); }
    size_t read(uint64_t address, void* to, size_t bytes) const override {
        errno = 0;
        const size_t got = file_.read(address, to, bytes);
        if (got == 0) {
            note_shortage(errno);
        }
        return got;
    }
    bool was_refused() const override { return file_.was_refused(); }

private:
    MemoryFile file_;
};

std::vector<uint32_t> numbers_in(std::string_view fields) {
    std::vector<uint32_t> numbers;
    while (!fields.empty()) {
        numbers.push_back(to_number(fields));
        fields.remove_prefix(std::min(fields.find('\t'), fields.size() - 1) + 1);
    }
    return numbers;
}

// 0 where the kernel hides its addresses. `_text` is near the top, so little of the file is made.
uint64_t read_text_address() {
    for (const size_t bytes : {4 << 10, 128 << 10}) {
        const std::string symbols = read_file("/proc/kallsyms", bytes).value_or("");
        const size_t name = symbols.find(" _text\n");
        if (name != std::string::npos) {
            return to_number(std::string_view(symbols).substr(symbols.rfind('\n', name) + 1), 16);
        }
    }
    return 0;
}

}  // namespace

uint64_t LiveHost::now_ns() {
    return erecord::now_ns();
}

uint64_t LiveHost::own_cpu_ns() {
    return erecord::now_ns(CLOCK_THREAD_CPUTIME_ID);
}

uint64_t LiveHost::to_unix_ns(uint64_t time_ns) {
    return erecord::now_ns(CLOCK_REALTIME) - (now_ns() - time_ns);
}

bool LiveHost::has_process(uint32_t pid) {
    return ::kill(static_cast<pid_t>(pid), 0) == 0 || errno != ESRCH;
}

std::optional<ProcessStatus> LiveHost::status(uint32_t pid) {
    return read_status(pid);
}

Snapshot LiveHost::snapshot(uint32_t pid) {
    return read_snapshot(pid);
}

std::optional<Credentials> LiveHost::credentials(uint32_t pid) {
    const auto text = read_file(proc_path(pid, "status"));
    const auto stat = text ? read_status(pid) : std::nullopt;
    const auto pids = stat ? numbers_in(field_of(*text, "NSpid:")) : std::vector<uint32_t>();
    if (pids.empty()) {
        return std::nullopt;
    }
    return Credentials{
        pids.back(), numbers_in(field_of(*text, "Uid:")),
        erecord::now_ns(CLOCK_REALTIME) - erecord::now_ns(CLOCK_BOOTTIME) + stat->start_ns};
}

std::string LiveHost::command_line(uint32_t pid) {
    return read_file(proc_path(pid, "cmdline"), ecap::limits::kNameBytes + 2).value_or("");
}

std::shared_ptr<const Cgroup> LiveHost::cgroup(uint32_t pid, uint64_t id) {
    return cgroups_.find(pid, id);
}

std::vector<uint32_t> LiveHost::threads(uint32_t pid) {
    return list_numbers(proc_path(pid, "task"));
}

std::optional<std::string> LiveHost::thread_name(uint32_t tid) {
    const std::string line = read_file(proc_path(tid, "comm")).value_or("");
    return line.empty() ? std::nullopt : std::optional(line.substr(0, line.size() - 1));
}

std::unique_ptr<ProcessMemory> LiveHost::open_memory(uint32_t pid, uint32_t tid) {
    return std::make_unique<LiveMemory>(pid, tid);
}

std::vector<uint64_t> LiveHost::find_mappings(uint32_t pid, std::string_view word) {
    return find_named_mappings(pid, word);
}

RootDirectory LiveHost::root(uint32_t pid) {
    ecap::UniqueFd opened = open_file(proc_path(pid, "root"), O_PATH);
    struct statx status {};
    if (!opened ||
        ::statx(opened.get(), "", AT_EMPTY_PATH, STATX_INO | STATX_MNT_ID, &status) != 0) {
        return nullptr;
    }
    const std::tuple place{status.stx_mnt_id, makedev(status.stx_dev_major, status.stx_dev_minor),
                           status.stx_ino};
    // Before Linux 5.8 nothing tells two mounts of one directory apart.
    RootDirectory root = status.stx_mask & STATX_MNT_ID ? roots_[place].lock() : nullptr;
    if (!root) {
        std::erase_if(roots_, [](const auto& entry) { return entry.second.expired(); });
        roots_[place] = root = std::make_shared<const ecap::UniqueFd>(std::move(opened));
    }
    return root;
}

std::optional<FoundFile> LiveHost::find_mapped_file(uint32_t pid, const RootDirectory& root,
                                                    const MappedRange& range, uint64_t mapped_ns) {
    return search_for_mapped_file(pid, root, range, mapped_ns);
}

ecap::UniqueFd LiveHost::open_debug_file(const std::string& build_id) {
    return open_file(ecap::system_debug_path(build_id), O_RDONLY | O_NONBLOCK);
}

// Ours is the same, and is not a target's to tamper with.
std::string LiveHost::vdso() {
    const uint64_t start = ::getauxval(AT_SYSINFO_EHDR);
    for (const MappedRange& range : parse_maps(read_file("/proc/self/maps").value_or(""))) {
        if (range.start == start) {
            return {reinterpret_cast<const char*>(start), range.end - start};
        }
    }
    return {};
}

KernelImage LiveHost::kernel_image() {
    const uint64_t text_address = read_text_address();
    // Without offsets from _text, a vmlinux must not be matched to its frames.
    return {text_address,
            text_address ? ecap::parse_notes(read_file("/sys/kernel/notes").value_or("")).build_id
                         : ""};
}

std::optional<KernelSymbol> LiveHost::kernel_symbol(uint64_t address) {
    return kernel_names_(address);
}

std::string LiveHost::kernel_module_build_id(const std::string& name) {
    const auto notes = read_file("/sys/module/" + name + "/notes/.note.gnu.build-id");
    return ecap::parse_notes(notes.value_or("")).build_id;
}

}  // namespace erecord
