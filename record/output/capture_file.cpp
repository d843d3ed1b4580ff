#include "record/output/capture_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>

#include <algorithm>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include "format/base/error.h"
#include "format/base/text.h"
#include "record/system/clock.h"
#include "record/system/files.h"
#include "record/system/shortage_watch.h"
#include "record/system/stop_signals.h"

namespace erecord {
namespace {

constexpr const char* kChooseAnother = "choose another place with -o FILE";

ecap::Error cannot_create(const std::string& path, int error) {
    return ecap::system_error(
        fmt::format("cannot write {}", path), error,
        error == ENOENT ? fmt::format("create {}, or {}", directory_of(path), kChooseAnother)
                        : kChooseAnother);
}

// Links that only the kernel controls, as in `-o >(ssh ...)`.
bool names_descriptor(const std::string& path) {
    const std::string directory = directory_of(path);
    return path == "/dev/stdout" || path == "/dev/stderr" || directory == "/dev/fd/" ||
           directory == "/proc/self/fd/";
}

// Whether the path is a pipe or device, which is written in place.
bool is_stream(const std::string& path) {
    struct stat status {};
    if (::lstat(path.c_str(), &status) != 0) {
        if (errno != ENOENT) {
            throw cannot_create(path, errno);
        }
        return false;
    }
    if (S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode) || names_descriptor(path)) {
        return true;
    }
    if (S_ISLNK(status.st_mode)) {
        throw ecap::Error(fmt::format("cannot write {}: it is a symbolic link", path),
                          "erecord follows none, as anyone may have put it there; remove it, or "
                          "give the real path");
    }
    if (!S_ISREG(status.st_mode)) {
        throw cannot_create(path, S_ISDIR(status.st_mode) ? EISDIR : EINVAL);
    }
    return false;
}

bool is_fifo(const std::string& path) {
    struct stat status {};
    return ::stat(path.c_str(), &status) == 0 && S_ISFIFO(status.st_mode);
}

void give_to_sudo_user(int file) {
    const char* uid = std::getenv("SUDO_UID");
    const char* gid = std::getenv("SUDO_GID");
    if (::geteuid() == 0 && uid &&
        ::fchown(file, to_number(uid), gid ? to_number(gid) : gid_t(-1)) != 0) {
        ecap::print_message("erecord", "warning: the capture stays owned by root");
    }
}

}  // namespace

std::string directory_of(const std::string& path) {
    const size_t slash = path.rfind('/');
    return slash == std::string::npos ? "./" : path.substr(0, slash + 1);
}

void CaptureFile::check(const std::string& path) {
    if (path == "-") {
        if (::isatty(STDOUT_FILENO)) {
            throw ecap::Error("-o -: standard output is a terminal",
                              "redirect it to a file or a pipe");
        }
        return;
    }
    const std::string needed = is_stream(path) ? path : directory_of(path);
    if (::faccessat(AT_FDCWD, needed.c_str(), W_OK, AT_EACCESS) != 0) {
        throw cannot_create(path, errno);
    }
    struct stat old {};
    if (::access(path.c_str(), F_OK) == 0 && ::lstat((path + ".old").c_str(), &old) == 0 &&
        S_ISDIR(old.st_mode)) {
        throw cannot_create(path + ".old", EISDIR);
    }
}

CaptureFile::CaptureFile(std::string path, const std::string& suffix) : path_(std::move(path)) {
    if (path_ == "-") {
        file_.reset(::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
    } else if (is_stream(path_)) {
        const int follow = names_descriptor(path_) ? 0 : O_NOFOLLOW;
        const int flags = O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC | O_NONBLOCK | follow;
        // A FIFO opens once it has a reader.
        for (file_.reset(::open(path_.c_str(), flags)); !file_ && errno == ENXIO && is_fifo(path_);
             file_.reset(::open(path_.c_str(), flags))) {
            if (was_asked_to_stop()) {
                throw ecap::Error(fmt::format("cannot write {}: nothing reads it", path_),
                                  "start the FIFO's reader first");
            }
            ::poll(nullptr, 0, 20);
        }
        struct stat status {};
        if (follow && ::fstat(file_.get(), &status) == 0 && S_ISREG(status.st_mode)) {
            throw cannot_create(path_, EEXIST);
        }
    } else {
        directory_ = open_file(directory_of(path_), O_PATH | O_DIRECTORY);
        if (!directory_) {
            throw cannot_create(path_, errno);
        }
        name_ = ecap::file_name_of(path_);
        interim_name_ =
            suffix.empty() ? fmt::format(".erecord-{}-{}", ::getpid(), now_ns()) : name_ + suffix;
        file_.reset(::openat(directory_.get(), interim_name_.c_str(),
                             O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR));
    }
    if (!file_) {
        note_shortage(errno);
        throw cannot_create(path_, errno);
    }
    if (directory_) {
        give_to_sudo_user(file_.get());
    }
}

CaptureFile::~CaptureFile() {
    // An unfinished file that holds part of a recording stays, for ereport to read.
    if (!interim_name_.empty() && size_ == 0) {
        ::unlinkat(directory_.get(), interim_name_.c_str(), 0);
    }
}

void CaptureFile::take_name() {
    if (interim_name_.empty()) {
        return;
    }
    const int directory = directory_.get();
    if (::renameat(directory, name_.c_str(), directory, (name_ + ".old").c_str()) != 0 &&
        errno != ENOENT) {
        throw ecap::system_error(fmt::format("cannot move {0} to {0}.old", path_), errno,
                                 kChooseAnother);
    }
    if (::renameat(directory, interim_name_.c_str(), directory, name_.c_str()) != 0) {
        throw cannot_create(path_, errno);
    }
    interim_name_.clear();
}

// A reader that has stalled may hold up the recording, but not a request to stop.
void CaptureFile::wait_for_reader() const {
    constexpr int kPatienceMs = 5000;
    pollfd writable{.fd = file_.get(), .events = POLLOUT};
    while (::poll(&writable, 1, kPatienceMs) == 0) {
        if (was_asked_to_stop()) {
            throw ecap::Error(fmt::format("cannot write {}: nothing reads it", path_),
                              "ereport reads what was written until then");
        }
    }
}

void CaptureFile::write(std::string_view bytes) {
    while (!bytes.empty()) {
        size_t size = bytes.size();
        if (!directory_) {
            wait_for_reader();
            size = std::min<size_t>(size, PIPE_BUF);
        }
        const ssize_t written = ::write(file_.get(), bytes.data(), size);
        if (written > 0) {
            size_ += written;
            bytes.remove_prefix(written);
        } else if (written == 0 || (errno != EINTR && errno != EAGAIN)) {
            fail(written == 0 ? ENOSPC : errno);
        }
    }
}

std::unique_ptr<CaptureFile> CaptureFile::create_elsewhere() {
    std::error_code error;
    const std::filesystem::path folder = std::filesystem::temp_directory_path(error);
    return std::make_unique<CaptureFile>(fmt::format("{}/erecord-{}-{}.ecap",
                                                     error ? P_tmpdir : folder.c_str(), ::getpid(),
                                                     now_ns(CLOCK_REALTIME)));
}

bool CaptureFile::is_at(int directory, const std::string& name) const {
    struct stat own {};
    struct stat there {};
    return ::fstat(file_.get(), &own) == 0 &&
           ::fstatat(directory, name.c_str(), &there, AT_SYMLINK_NOFOLLOW) == 0 &&
           own.st_dev == there.st_dev && own.st_ino == there.st_ino;
}

void CaptureFile::find_again() {
    const std::string name = interim_name_.empty() ? name_ : interim_name_;
    if (is_at(AT_FDCWD, directory_of(path_) + name)) {
        return;
    }
    std::string found = link_target(fmt::format("/proc/self/fd/{}", file_.get()));
    if (is_at(directory_.get(), name)) {
        found = directory_of(found) + name_;
    } else {
        interim_name_.clear();
        // NFS keeps a deleted file under such a name until it is closed.
        if (!is_at(AT_FDCWD, found) || ecap::file_name_of(found).starts_with(".nfs")) {
            return restore();
        }
    }
    ecap::print_message("erecord",
                        fmt::format("warning: {} was moved, and is now {}", path_, found));
    path_ = found;
}

void CaptureFile::copy_to(CaptureFile& copy) const {
    std::string block(64 << 10, '\0');
    while (copy.size() < size_) {
        const ssize_t got =
            ::pread(file_.get(), block.data(), block.size(), static_cast<off_t>(copy.size()));
        if (got <= 0) {
            throw ecap::system_error(fmt::format("{} was deleted, and cannot be saved", path_),
                                     got == 0 ? ENODATA : errno, "record again");
        }
        copy.write(std::string_view(block).substr(0, got));
    }
    copy.close();
    copy.take_name();
}

void CaptureFile::restore() {
    struct stat status {};
    const bool is_free = ::lstat(path_.c_str(), &status) != 0 && errno == ENOENT;
    if (is_free && ::faccessat(AT_FDCWD, directory_of(path_).c_str(), W_OK, AT_EACCESS) == 0) {
        CaptureFile copy(path_);
        copy_to(copy);
        return ecap::print_message(
            "erecord",
            fmt::format("warning: {} was deleted meanwhile, so it was written again", path_));
    }
    const std::unique_ptr<CaptureFile> copy = create_elsewhere();
    copy_to(*copy);
    throw ecap::Error(fmt::format("{} was {} while it was being written", path_,
                                  is_free ? "deleted with its folder" : "replaced"),
                      "the capture is saved as " + copy->path());
}

void CaptureFile::close() {
    if (is_regular()) {
        find_again();
    }
    // A network file system may report a failed write only now.
    if (::close(file_.release()) != 0 && errno != EINTR) {
        fail(errno);
    }
}

void CaptureFile::fail(int error) const {
    const char* cure = error == EPIPE   ? "the program that read the capture has gone"
                       : error == EFBIG ? "raise the file size limit (ulimit -f)"
                                        : "free some space, or choose another place with -o FILE";
    throw ecap::system_error(
        fmt::format("cannot write {}", path_ == "-" ? "standard output" : path_), error,
        size_ == 0 ? cure : fmt::format("{}; ereport reads what was written until then", cure));
}

}  // namespace erecord
