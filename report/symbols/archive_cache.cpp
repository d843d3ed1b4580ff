#include "report/symbols/archive_cache.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <xxhash.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdlib>
#include <fstream>
#include <iomanip>
#include <optional>

#include "format/base/error.h"
#include "format/base/units.h"
#include "report/base/resource_limits.h"
#include "report/symbols/user_folder.h"

namespace ereport {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kDefaultLimitBytes = uint64_t{16} << 30;
constexpr auto kLongestUnused = std::chrono::days(30);
// Written last, so a folder without it was left unfinished.
constexpr const char* kIndex = "index";
// Raise it when an entry would hold something else.
constexpr int kLayout = 2;
constexpr const char* kMoveHint = "XDG_CACHE_HOME moves the cache";

uint64_t read_limit() {
    const char* text = std::getenv(kUnpackLimitVariable);
    return text && *text != '\0' ? ecap::parse_size(text, kUnpackLimitVariable)
                                 : kDefaultLimitBytes;
}

// By the file's version, since hashing its bytes would cost every report a reading of them. A stale
// entry could only lack files: each one's identity is checked before use.
uint64_t key_of(int fd, uint64_t limit_bytes) {
    struct stat file {};
    ::fstat(fd, &file);
    const std::string facts = fmt::format(
        "{} {} {} {} {} {}.{} {}.{}", kLayout, limit_bytes, file.st_dev, file.st_ino, file.st_size,
        file.st_mtim.tv_sec, file.st_mtim.tv_nsec, file.st_ctim.tv_sec, file.st_ctim.tv_nsec);
    // Short enough to give offsets in the lock file.
    return XXH3_64bits(facts.data(), facts.size()) >> 4;
}

std::string folder_name(uint64_t key) {
    return fmt::format("{:015x}", key);
}

std::optional<uint64_t> key_in(const std::string& name) {
    uint64_t key = 0;
    std::from_chars(name.data(), name.data() + name.size(), key, 16);
    return name == folder_name(key) ? std::optional(key) : std::nullopt;
}

bool write_index(const fs::path& folder, const Unpacked& contents) {
    std::ofstream index(folder / kIndex);
    index << contents.files.size() << ' ' << contents.problems.size() << '\n';
    for (const Unpacked::File& file : contents.files) {
        index << file.bytes << ' ' << std::quoted(file.name) << '\n';
    }
    for (const Warning& problem : contents.problems) {
        index << std::quoted(problem.message) << ' ' << std::quoted(problem.hint) << '\n';
    }
    index << "end\n";
    index.close();
    return index.good();
}

// Empty unless the index and all its files are whole, whatever a crash or a cleaner has done.
std::optional<Unpacked> read_index(const fs::path& folder) {
    std::ifstream index(folder / kIndex);
    if (!index) {
        throw_if_shortage("cannot read " + folder.string(), errno);
    }
    size_t files = 0;
    size_t problems = 0;
    index >> files >> problems;
    Unpacked contents;
    for (size_t number = 0; number < files && index; ++number) {
        Unpacked::File& file = contents.files.emplace_back();
        index >> file.bytes >> std::quoted(file.name);
        if (std::error_code gone;
            fs::file_size(folder / std::to_string(number), gone) != file.bytes) {
            return std::nullopt;
        }
    }
    for (size_t number = 0; number < problems && index; ++number) {
        Warning& problem = contents.problems.emplace_back();
        index >> std::quoted(problem.message) >> std::quoted(problem.hint);
    }
    std::string last;
    index >> last;
    return last == "end" ? std::optional(std::move(contents)) : std::nullopt;
}

struct CachedFolder {
    fs::file_time_type last_used;
    uint64_t key = 0;
    uint64_t bytes = 0;
};

// The most recently used first. One that is unfinished counts as the oldest.
std::vector<CachedFolder> list_folders(const fs::path& root) {
    std::vector<CachedFolder> folders;
    std::error_code error;
    std::error_code ignored;
    for (fs::directory_iterator entry(root, error), end; entry != end; entry.increment(error)) {
        const std::optional<uint64_t> key = key_in(entry->path().filename());
        if (!key) {
            continue;
        }
        CachedFolder folder{fs::last_write_time(entry->path() / kIndex, ignored), *key};
        for (fs::directory_iterator file(entry->path(), ignored); file != end;
             file.increment(ignored)) {
            const uint64_t bytes = file->file_size(ignored);
            folder.bytes += ignored ? 0 : bytes;
        }
        folders.push_back(folder);
    }
    std::ranges::sort(folders, std::greater(), &CachedFolder::last_used);
    return folders;
}

}  // namespace

ArchiveCache::ArchiveCache()
    : root_(user_folder("XDG_CACHE_HOME", ".cache", "archives")), limit_bytes_(read_limit()) {}

void ArchiveCache::open_lock_file(const std::string& archive) {
    if (root_.empty()) {
        throw ecap::Error("there is no place to unpack " + archive, "set HOME or XDG_CACHE_HOME");
    }
    int error = create_private_folder(root_).value();
    if (error == 0) {
        lock_file_.reset(::open((root_ / "lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
        error = lock_file_ ? 0 : errno;
    }
    if (error != 0) {
        const std::string what = fmt::format("cannot unpack {} into {}", archive, root_.string());
        throw_if_shortage(what, error);
        throw ecap::system_error(what, error, kMoveHint);
    }
}

bool ArchiveCache::set_lock(uint64_t key, Lock lock, short type, int command) const {
    const flock range{.l_type = type,
                      .l_whence = SEEK_SET,
                      .l_start = static_cast<off_t>(2 * key + (lock == Lock::kUse ? 0 : 1)),
                      .l_len = 1};
    return ::fcntl(lock_file_.get(), command, &range) == 0;
}

Unpacked ArchiveCache::load_or_unpack(int fd, const std::string& path, const fs::path& folder) {
    if (std::optional<Unpacked> known = read_index(folder)) {
        ::utimensat(AT_FDCWD, (folder / kIndex).c_str(), nullptr, 0);
        return std::move(*known);
    }
    has_grown_ = true;
    std::error_code error;
    fs::remove_all(folder, error);
    if (!fs::create_directory(folder, error)) {
        throw ecap::system_error(fmt::format("cannot unpack {} into {}", path, root_.string()),
                                 error ? error.value() : EEXIST, kMoveHint);
    }
    try {
        Unpacked contents = unpack(
            fd, path, folder, {limit_bytes_, limit_bytes_ - std::min(limit_bytes_, bytes_in_use_)});
        if (!write_index(folder, contents)) {
            throw ecap::system_error(fmt::format("cannot unpack {} into {}", path, root_.string()),
                                     errno, kMoveHint);
        }
        return contents;
    } catch (...) {
        fs::remove_all(folder, error);
        throw;
    }
}

const ArchiveCache::Entry& ArchiveCache::get(int fd, const std::string& path) {
    const uint64_t key = key_of(fd, limit_bytes_);
    if (const auto known = in_use_.find(key); known != in_use_.end()) {
        return known->second;
    }
    if (!lock_file_) {
        open_lock_file(path);
    }
    // No one waits for a lock while holding one that is exclusive, so there is no deadlock.
    if (!set_lock(key, Lock::kUse, F_RDLCK, F_OFD_SETLKW) ||
        !set_lock(key, Lock::kUnpacking, F_WRLCK, F_OFD_SETLKW)) {
        throw ecap::system_error(fmt::format("cannot lock {} to unpack {}", root_.string(), path),
                                 errno, kMoveHint);
    }
    const auto unlock = [&](const ArchiveCache*) {
        set_lock(key, Lock::kUnpacking, F_UNLCK, F_OFD_SETLK);
    };
    const std::unique_ptr<const ArchiveCache, decltype(unlock)> unpacking(this, unlock);
    const fs::path folder = root_ / folder_name(key);
    Unpacked contents = load_or_unpack(fd, path, folder);
    for (const Unpacked::File& file : contents.files) {
        bytes_in_use_ += file.bytes;
    }
    return in_use_[key] = {folder, std::move(contents)};
}

void ArchiveCache::trim() {
    if (!std::exchange(has_grown_, false)) {
        return;
    }
    const auto too_old = fs::file_time_type::clock::now() - kLongestUnused;
    uint64_t bytes = bytes_in_use_;
    for (const CachedFolder& folder : list_folders(root_)) {
        if (in_use_.contains(folder.key)) {
            continue;
        }
        const bool may_stay = folder.last_used > too_old && bytes + folder.bytes <= limit_bytes_;
        if (may_stay || !set_lock(folder.key, Lock::kUse, F_WRLCK, F_OFD_SETLK)) {
            bytes += folder.bytes;
            continue;
        }
        std::error_code ignored;
        fs::remove_all(root_ / folder_name(folder.key), ignored);
        set_lock(folder.key, Lock::kUse, F_UNLCK, F_OFD_SETLK);
    }
}

}  // namespace ereport
