#include "record/runtime/jit_names.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>

#include "record/clock.h"
#include "record/process/file_finder.h"
#include "record/process/procfs.h"

namespace erecord {
namespace {

constexpr size_t kReadBytes = 64 << 10;
constexpr uint64_t kBytesPerPeriod = 16 << 20;
constexpr uint64_t kBytesAtLastChance = 256 << 20;
constexpr size_t kCheckedBytes = 256;

uint64_t to_wall_clock(uint64_t time_ns) {
    return now_ns(CLOCK_REALTIME) - (now_ns() - time_ns);
}

// File times lag behind, by a tick or on some file systems by up to a second.
uint64_t latest_write_ns(const FileVersion& file) {
    const uint64_t modified_ns = file.modified_ns;
    return modified_ns + (modified_ns % kSecond == 0 ? kSecond : 10 * kMillisecond);
}

std::vector<uint32_t> numbers_in(std::string_view fields) {
    std::vector<uint32_t> numbers;
    while (!fields.empty()) {
        numbers.push_back(to_number(fields));
        fields.remove_prefix(std::min(fields.find('\t'), fields.size() - 1) + 1);
    }
    return numbers;
}

// On the wall clock, or 0.
uint64_t read_start_ns(uint32_t pid) {
    constexpr int kFieldsAfterName = 20;
    const std::string stat = read_file(proc_path(pid, "stat")).value_or("");
    size_t field = stat.rfind(')');
    for (int count = 0; count < kFieldsAfterName && field != std::string::npos; ++count) {
        field = stat.find(' ', field + 1);
    }
    if (field == std::string::npos) {
        return 0;
    }
    const uint64_t ticks = to_number(std::string_view(stat).substr(field + 1));
    return now_ns(CLOCK_REALTIME) - now_ns(CLOCK_BOOTTIME) +
           ticks * (kSecond / ::sysconf(_SC_CLK_TCK));
}

}  // namespace

// A container's mounts go with its last process, just when a JVM has written its map.
JitNames::JitNames(const Process& process) : folder_(open_in_root(process, "/tmp")) {
    identify(process);
}

void JitNames::identify(const Process& process) {
    const std::string status = read_file(proc_path(process.pid, "status")).value_or("");
    const std::vector<uint32_t> pids = numbers_in(field_of(status, "NSpid:"));
    if (!pids.empty() && process.ended_ns == kForever) {
        pid_ = pids.back();
        uids_ = numbers_in(field_of(status, "Uid:"));
        start_ns_ = read_start_ns(process.pid);
    } else if (pid_ == 0) {
        // Only a process that began and ended before our eyes is gone so soon.
        pid_ = process.pid;
        start_ns_ = to_wall_clock(process.began_ns);
    }
}

bool JitNames::is_owner(uint32_t uid) const {
    return uid == 0 || std::ranges::count(uids_, uid) != 0;
}

// Anyone may write to /tmp. A map that was removed stays open.
std::optional<std::string> JitNames::open(const Process& process) {
    const std::string name = fmt::format("perf-{}.map", pid_);
    FoundFile found{
        ecap::UniqueFd(::openat(folder_.get(), name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC))};
    if (!found.path_fd || ::fstat(found.path_fd.get(), &found.status) != 0) {
        return std::nullopt;
    }
    const FileVersion version = FileVersion::of(found.status);
    if (file_ && version.device == version_.device && version.inode == version_.inode) {
        return std::nullopt;
    }
    if (!is_owner(found.status.st_uid)) {
        identify(process);
    }
    if (!is_owner(found.status.st_uid)) {
        return "belongs to another user than its process";
    }
    if (!S_ISREG(found.status.st_mode) || found.status.st_nlink > 1) {
        return "is a link or a special file";
    }
    // Nothing removes a map, so that of an earlier process with the same pid may lie about.
    if (latest_write_ns(version) < start_ns_) {
        return "is older than its process";
    }
    file_ = found.open();
    version_ = version;
    restart();
    return file_ ? std::nullopt : std::optional<std::string>("cannot be read");
}

std::string JitNames::read(uint64_t offset, size_t bytes) const {
    std::string text(bytes, '\0');
    text.resize(
        std::max<ssize_t>(::pread(file_.get(), text.data(), bytes, static_cast<off_t>(offset)), 0));
    return text;
}

void JitNames::restart() {
    index_ = {};
    indexed_bytes_ = 0;
    last_bytes_.clear();
    for (auto entry = sampled_.begin(); entry != sampled_.end(); ++entry) {
        entry.value().line_offset = kNoLine;
    }
}

void JitNames::read_on(const Limits& limits, bool is_finished) {
    struct stat status {};
    if (::fstat(file_.get(), &status) != 0) {
        return;
    }
    const FileVersion before = std::exchange(version_, FileVersion::of(status));
    if ((version_.size == before.size && version_.modified_ns != before.modified_ns) ||
        read(indexed_bytes_ - last_bytes_.size(), last_bytes_.size()) != last_bytes_) {
        restart();
    }
    const uint64_t end = std::min<uint64_t>(
        version_.size,
        indexed_bytes_ + (limits.is_last_chance ? kBytesAtLastChance : kBytesPerPeriod));
    while (indexed_bytes_ < end && index_.size() < limits.entries) {
        std::string text = read(indexed_bytes_, kReadBytes);
        const size_t size = text.size();
        if (is_finished && size < kReadBytes) {
            text += '\n';
        }
        const size_t taken = std::min(index_.add_lines(text, indexed_bytes_), size);
        if (taken == 0) {
            break;
        }
        const size_t checked = std::min(taken, kCheckedBytes);
        last_bytes_ = text.substr(taken - checked, checked);
        indexed_bytes_ += taken;
        has_news_ = true;
    }
}

void JitNames::name_sampled(const Process& process, SegmentBuilder& segment) {
    for (auto entry = sampled_.begin(); entry != sampled_.end(); ++entry) {
        const uint64_t address = entry->first;
        Naming& naming = entry.value();
        const std::optional<uint64_t> offset = index_.find(address);
        if (!offset) {
            // A reader would lend a frame without a name that of the code before.
            if (std::exchange(naming, {}).name_hash) {
                const FrameName unknown{.function = "[unknown JIT code]"};
                segment.rename({process.anonymous.get(), address, &unknown});
            }
            continue;
        }
        if (*offset == naming.line_offset) {
            continue;
        }
        const std::string text = read(*offset, PerfMapIndex::kLongestLine);
        const auto line = PerfMapLine::parse(std::string_view(text).substr(0, text.find('\n')));
        if (!line || address < line->start || line->end <= address) {
            continue;
        }
        const FrameName name{.function = std::string(line->name)};
        const Frame frame{process.anonymous.get(), address, &name};
        const size_t hash = std::hash<std::string>{}(name.function);
        if (!naming.name_hash) {
            segment.name(frame);
        } else if (naming.name_hash != hash) {
            segment.rename(frame);
        }
        naming = {*offset, hash};
    }
}

std::optional<std::string> JitNames::update(const Process& process, SegmentBuilder& segment,
                                            const Limits& limits) {
    std::optional<std::string> trouble = open(process);
    if (!file_) {
        return trouble;
    }
    const bool has_ended = process.ended_ns != kForever;
    read_on(limits, has_ended);
    // The pid's next owner has written to it.
    if (has_ended &&
        static_cast<uint64_t>(version_.modified_ns) > to_wall_clock(process.ended_ns)) {
        return trouble;
    }
    // A later line may take an address over, so nothing is named until all have been read.
    if (indexed_bytes_ + PerfMapIndex::kLongestLine < static_cast<uint64_t>(version_.size)) {
        const bool is_full = index_.size() >= limits.entries;
        return is_full || limits.is_last_chance ? "is too large" : trouble;
    }
    if (std::exchange(has_news_, false)) {
        name_sampled(process, segment);
    }
    return trouble;
}

}  // namespace erecord
