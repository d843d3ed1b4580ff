#include "record/system/proc/procfs.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <cerrno>
#include <charconv>

#include "record/system/clock.h"
#include "record/system/files.h"
#include "record/system/shortage_watch.h"

namespace erecord {
namespace {

bool take_number(std::string_view& text, char separator, int base, uint64_t& number) {
    const std::string_view digits = take_until(text, separator);
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number, base);
    return error == std::errc() && end == digits.end();
}

std::optional<MappedRange> parse_executable_mapping(std::string_view line) {
    MappedRange range;
    uint64_t major = 0;
    uint64_t minor = 0;
    if (!take_number(line, '-', 16, range.start) || !take_number(line, ' ', 16, range.end) ||
        range.start >= range.end || take_until(line, ' ').find('x') == std::string_view::npos ||
        !take_number(line, ' ', 16, range.file_offset) || !take_number(line, ':', 16, major) ||
        !take_number(line, ' ', 16, minor) || !take_number(line, ' ', 10, range.inode)) {
        return std::nullopt;
    }
    range.device = makedev(major, minor);
    range.path = without_leading_blanks(line);
    return range;
}

// How far the recorder's pid namespace lies below that of /proc. NSpid lists a process's pid in
// each namespace from that one down to its own.
size_t namespace_depth() {
    static const size_t depth =
        std::ranges::count(field_of(read_file("/proc/self/status").value_or(""), "NSpid:"), '\t');
    return depth;
}

}  // namespace

bool is_proc_of_own_namespace() {
    return namespace_depth() == 0;
}

ecap::UniqueFd open_pidfd(uint32_t pid) {
    return noting_shortage(ecap::UniqueFd(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0))));
}

std::string mapped_file_path(uint32_t pid, const MappedRange& range) {
    return proc_path(pid, fmt::format("map_files/{:x}-{:x}", range.start, range.end));
}

std::optional<ProcessStatus> parse_status(const StatLine& line) {
    using enum StatLine::Field;
    if (!line.is_valid()) {
        return std::nullopt;
    }
    constexpr uint64_t kKernelThreadFlag = 0x200000;
    const uint64_t start_ns = line.number(kStart) * (kSecond / ::sysconf(_SC_CLK_TCK));
    // In this order, a delay between the two makes the process seem older, never a stranger.
    const uint64_t now = now_ns();
    const uint64_t age_ns = now_ns(CLOCK_BOOTTIME) - start_ns;
    return ProcessStatus{
        .pid = static_cast<uint32_t>(line.number(kPid)),
        .parent_pid = static_cast<uint32_t>(line.number(kParent)),
        .live_threads = static_cast<int>(line.number(kThreads)) - (line.text(kState) == "Z"),
        .start_ns = start_ns,
        .born_ns = static_cast<int64_t>(now - age_ns),
        .is_kernel_thread = (line.number(kFlags) & kKernelThreadFlag) != 0,
        .is_first_thread_gone = line.text(kState) == "Z",
        .resident_bytes = line.number(kResidentPages) * ::sysconf(_SC_PAGESIZE),
        .name = std::string(line.text(kName))};
}

std::optional<ProcessStatus> read_status(uint32_t pid) {
    return parse_status(StatLine(read_file(proc_path(pid, "stat")).value_or("")));
}

bool is_still_there(Sighting process) {
    const std::optional<ProcessStatus> status = read_status(process.pid);
    return status && status->started_by(process.time_ns);
}

std::vector<ProcessStatus> statuses_of(const std::vector<Sighting>& processes) {
    std::vector<ProcessStatus> statuses;
    for (const Sighting& process : processes) {
        const std::optional<ProcessStatus> status = read_status(process.pid);
        if (status && status->started_by(process.time_ns)) {
            statuses.push_back(*status);
        }
    }
    return statuses;
}

uint32_t pid_of_number(uint32_t number) {
    if (namespace_depth() == 0) {
        return number;
    }
    const std::string status = read_file(fmt::format("/proc/{}/status", number)).value_or("");
    std::string_view pids = field_of(status, "NSpid:");
    for (size_t level = 0; level < namespace_depth(); ++level) {
        take_until(pids, '\t');
    }
    return to_number(pids);
}

std::string proc_path(uint32_t pid, std::string_view name) {
    uint64_t number = pid;
    if (namespace_depth() != 0) {
        const ecap::UniqueFd process = open_pidfd(pid);
        const auto info = read_file(fmt::format("/proc/self/fdinfo/{}", process.get()));
        number = to_number(field_of(info.value_or(""), "Pid:"));
    }
    return fmt::format("/proc/{}/{}", number, name);
}

MemoryFile::MemoryFile(uint32_t pid, uint32_t tid) {
    int error = 0;
    for (const std::string& name : {fmt::format("task/{}/mem", tid), std::string("mem")}) {
        file_ = open_file(proc_path(pid, name), O_RDONLY);
        if (file_) {
            return;
        }
        error = errno;
    }
    // The files of a process that is exiting belong to root.
    was_refused_ = error == EACCES &&
                   !field_of(read_file(proc_path(pid, "status")).value_or(""), "VmSize:").empty();
}

size_t MemoryFile::read(uint64_t address, void* to, size_t bytes) const {
    return std::max<ssize_t>(::pread(file_.get(), to, bytes, static_cast<off_t>(address)), 0);
}

std::string read_process_memory(uint32_t tid, uint64_t address, size_t bytes) {
    std::string contents(bytes, '\0');
    contents.resize(MemoryFile(tid, tid).read(address, contents.data(), bytes));
    return contents;
}

std::vector<MappedRange> parse_maps(std::string_view text) {
    std::vector<MappedRange> ranges;
    while (!text.empty()) {
        std::optional<MappedRange> range = parse_executable_mapping(take_until(text, '\n'));
        // The file is read in pieces, between which the process may map more.
        if (range && (ranges.empty() || ranges.back().end <= range->start)) {
            ranges.push_back(std::move(*range));
        }
    }
    return ranges;
}

}  // namespace erecord
