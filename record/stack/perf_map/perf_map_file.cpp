#include "record/stack/perf_map/perf_map_file.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "record/model/mapping.h"
#include "record/process/found_file.h"
#include "record/system/clock.h"
#include "record/system/shortage_watch.h"

namespace erecord {
namespace {

// File times lag behind, by a tick or on some file systems by up to a second.
uint64_t latest_write_ns(const FileVersion& file) {
    const uint64_t modified_ns = file.modified_ns;
    return modified_ns + (modified_ns % kSecond == 0 ? kSecond : 10 * kMillisecond);
}

bool is_same_file(const FileVersion& a, const FileVersion& b) {
    return a.device == b.device && a.inode == b.inode;
}

PerfMapFile::Look refused(std::string_view reason) {
    return {.state = PerfMapFile::State::kRefused, .reason = reason};
}

PerfMapFile::Look after_failure(int error) {
    return note_shortage(error) ? PerfMapFile::Look{PerfMapFile::State::kOutOfReach}
                                : refused("cannot be read");
}

}  // namespace

// A container's mounts go with its last process, just when a JVM has written its map.
PerfMapFile::PerfMapFile(const Process& process, Host& host) : host_(host) {
    identify(process);
    find_folder(process);
}

// This and `identify` return false where a shortage kept them from an answer.
bool PerfMapFile::find_folder(const Process& process) {
    if (!folder_ && process.root) {
        folder_ = open_in_root(process.root, "/tmp");
        return folder_ || !note_shortage(errno);
    }
    return true;
}

bool PerfMapFile::identify(const Process& process) {
    const ShortageWatch shortage;
    std::optional<Credentials> credentials = host_.credentials(process.pid);
    if (!credentials && shortage.error_number() != 0) {
        could_not_ask_ = true;
        return false;
    }
    if (credentials && process.ended_ns == kForever) {
        owner_ = std::move(*credentials);
        could_not_ask_ = false;
    } else if (owner_.pid == 0 && !could_not_ask_) {
        // Only a process that began and ended before our eyes is gone so soon.
        owner_.pid = process.pid;
        owner_.start_unix_ns = host_.to_unix_ns(process.began_ns);
    }
    return !could_not_ask_;
}

bool PerfMapFile::is_owner(uint32_t uid) const {
    return uid == 0 || std::ranges::count(owner_.uids, uid) != 0;
}

// Anyone may write to /tmp.
PerfMapFile::Look PerfMapFile::open(const Process& process, const std::string& name) {
    FoundFile found{
        ecap::UniqueFd(::openat(folder_.get(), name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC))};
    if (!found.path_fd || ::fstat(found.path_fd.get(), &found.status) != 0) {
        return errno == ENOENT ? Look{} : after_failure(errno);
    }
    // It was replaced just now, and the next look will see that.
    if (!is_same_file(FileVersion::of(found.status), version_)) {
        return {};
    }
    if (!is_owner(found.status.st_uid) && !identify(process)) {
        return {State::kOutOfReach};
    }
    if (!is_owner(found.status.st_uid)) {
        return refused("belongs to another user than its process");
    }
    if (!S_ISREG(found.status.st_mode) || found.status.st_nlink > 1) {
        return refused("is a link or a special file");
    }
    // Nothing removes a map, so that of an earlier process with the same pid may lie about.
    if (latest_write_ns(version_) < owner_.start_unix_ns) {
        return refused("is older than its process");
    }
    file_ = found.open();
    return file_ ? Look{State::kOpen} : after_failure(errno);
}

// It takes no descriptor to look at a map that is open, so that is followed through a shortage.
PerfMapFile::Look PerfMapFile::look(const Process& process) {
    if ((owner_.pid == 0 && !identify(process)) || !find_folder(process)) {
        return {State::kOutOfReach};
    }
    const std::string name = fmt::format("perf-{}.map", owner_.pid);
    struct stat status {};
    if (::fstatat(folder_.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) {
        if (note_shortage(errno)) {
            return {State::kOutOfReach};
        }
        // A map that was removed stays open, as its process goes on writing to it.
        if (!file_) {
            return {};
        }
        if (::fstat(file_.get(), &status) != 0) {
            return after_failure(errno);
        }
    }
    const FileVersion before = std::exchange(version_, FileVersion::of(status));
    if (!is_same_file(before, version_)) {
        file_.reset();
    }
    Look look = file_ ? Look{State::kOpen} : open(process, name);
    // The pid's next owner may have written to it.
    if (look.state == State::kOpen && process.ended_ns != kForever &&
        static_cast<uint64_t>(version_.modified_ns) > host_.to_unix_ns(process.ended_ns)) {
        look = refused("was written after its process had ended");
    }
    look.is_new = !is_same_file(before, version_) || version_.size < before.size ||
                  (version_.size == before.size && version_.modified_ns != before.modified_ns);
    return look;
}

std::optional<std::string> PerfMapFile::read(uint64_t offset, size_t bytes) const {
    std::string text(bytes, '\0');
    const ssize_t got = ::pread(file_.get(), text.data(), bytes, static_cast<off_t>(offset));
    if (got < 0) {
        return std::nullopt;
    }
    text.resize(got);
    return text;
}

}  // namespace erecord
