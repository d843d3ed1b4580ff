#include "record/process/procfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <climits>
#include <memory>

namespace erecord {
namespace {

std::string_view take_until(std::string_view& text, char separator) {
    const size_t end = std::min(text.find(separator), text.size());
    const std::string_view taken = text.substr(0, end);
    text.remove_prefix(std::min(end + 1, text.size()));
    return taken;
}

std::string_view without_leading_blanks(std::string_view text) {
    return text.substr(std::min(text.find_first_not_of(" \t"), text.size()));
}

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

}  // namespace

std::optional<std::string> read_file(const std::string& path, size_t most) {
    const ecap::UniqueFd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) {
        return std::nullopt;
    }
    std::string text;
    char block[8192];
    while (text.size() < most) {
        const ssize_t got = ::read(file.get(), block, std::min(sizeof(block), most - text.size()));
        if (got < 0) {
            return std::nullopt;
        }
        if (got == 0) {
            break;
        }
        text.append(block, got);
    }
    return text;
}

ecap::UniqueFd open_pidfd(uint32_t pid) {
    return ecap::UniqueFd(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0)));
}

std::string proc_path(uint32_t pid, std::string_view name) {
    // NSpid lists our pid in each namespace from that of /proc down to our own.
    static const bool is_our_proc =
        field_of(read_file("/proc/self/status").value_or(""), "NSpid:").find('\t') ==
        std::string_view::npos;
    uint64_t number = pid;
    if (!is_our_proc) {
        const ecap::UniqueFd process = open_pidfd(pid);
        const auto info = read_file(fmt::format("/proc/self/fdinfo/{}", process.get()));
        number = to_number(field_of(info.value_or(""), "Pid:"));
    }
    return fmt::format("/proc/{}/{}", number, name);
}

std::string_view field_of(std::string_view text, std::string_view key) {
    while (!text.empty()) {
        const std::string_view line = take_until(text, '\n');
        if (line.starts_with(key)) {
            return without_leading_blanks(line.substr(key.size()));
        }
    }
    return {};
}

uint64_t to_number(std::string_view text) {
    uint64_t number = 0;
    std::from_chars(text.begin(), text.end(), number);
    return number;
}

std::vector<uint32_t> list_numbers(const std::string& directory) {
    const std::unique_ptr<DIR, int (*)(DIR*)> entries(::opendir(directory.c_str()), ::closedir);
    std::vector<uint32_t> numbers;
    while (const dirent* entry = entries ? ::readdir(entries.get()) : nullptr) {
        if (const uint64_t number = to_number(entry->d_name)) {
            numbers.push_back(number);
        }
    }
    return numbers;
}

ProcessMemory::ProcessMemory(uint32_t pid, uint32_t tid) {
    int error = 0;
    for (const std::string& name : {fmt::format("task/{}/mem", tid), std::string("mem")}) {
        const int fd = ::open(proc_path(pid, name).c_str(), O_RDONLY | O_CLOEXEC);
        if (fd >= 0) {
            file_ = ecap::UniqueFd(fd);
            return;
        }
        error = errno;
    }
    // The files of a process that is exiting belong to root.
    was_refused_ = error == EACCES &&
                   !field_of(read_file(proc_path(pid, "status")).value_or(""), "VmSize:").empty();
}

size_t ProcessMemory::read(uint64_t address, void* to, size_t bytes) const {
    return std::max<ssize_t>(::pread(file_.get(), to, bytes, static_cast<off_t>(address)), 0);
}

std::string ProcessMemory::read(uint64_t address, size_t bytes) const {
    std::string contents(bytes, '\0');
    contents.resize(read(address, contents.data(), bytes));
    return contents;
}

std::string read_process_memory(uint32_t tid, uint64_t address, size_t bytes) {
    return ProcessMemory(tid, tid).read(address, bytes);
}

std::string link_target(const std::string& path) {
    char target[PATH_MAX];
    const ssize_t size = ::readlink(path.c_str(), target, sizeof(target));
    return {target, static_cast<size_t>(std::max<ssize_t>(size, 0))};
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
