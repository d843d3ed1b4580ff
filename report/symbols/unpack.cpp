#include "report/symbols/unpack.h"

#include <elf.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <array>
#include <utility>

#include "format/base/error.h"
#include "format/base/text.h"
#include "format/base/unique_fd.h"
#include "format/base/units.h"
#include "report/base/resource_limits.h"
#include "report/symbols/archive_reader.h"
#include "report/symbols/elf_file.h"
#include "report/symbols/perf_map.h"

namespace ereport {
namespace {

namespace fs = std::filesystem;
using Format = ArchiveReader::Format;

// A package in a layer of a saved image in a zip file takes five.
constexpr size_t kMostLevels = 8;
constexpr size_t kMostProblems = 3;
// Empty members take time too, and small files a block each.
constexpr uint64_t kBytesPerMember = 4096;
constexpr size_t kBufferBytes = size_t{256} << 10;
constexpr uint64_t kMostSpareDiskBytes = uint64_t{1} << 30;

struct PastReadLimit {};

// An archive that is being read.
struct Level {
    ArchiveReader& reader;
    std::string name;
    size_t depth = 0;
};

class Unpacker {
public:
    Unpacker(const std::string& path, const fs::path& folder, const UnpackLimits& limits)
        : path_(path), folder_(folder), limits_(limits) {}

    Unpacked run(int fd) && {
        try {
            ArchiveReader reader(fd, path_);
            take_members({reader});
        } catch (const PastReadLimit&) {
            drop_files_from(0);
            found_.problems = {about_read_limit("")};
        }
        if (problems_left_out_ > 0 && found_.problems.size() > kMostProblems) {
            found_.problems.back() = {fmt::format(" has {} more members that cannot be unpacked",
                                                  problems_left_out_ + 1)};
        }
        return std::move(found_);
    }

private:
    fs::path file_at(size_t index) const { return folder_ / std::to_string(index); }

    Warning about_read_limit(const std::string& name) const {
        return {fmt::format("{} unpacks to more than the limit of {}, and gives no symbols", name,
                            ecap::format_size(limits_.read_bytes)),
                fmt::format("{}=SIZE raises the limit", kUnpackLimitVariable)};
    }

    void note_problem(Warning problem) {
        if (found_.problems.size() > kMostProblems) {
            ++problems_left_out_;
        } else {
            found_.problems.push_back(std::move(problem));
        }
    }

    void drop_files_from(size_t first) {
        // The one after the last may have been begun.
        for (size_t index = first; index <= found_.files.size(); ++index) {
            std::error_code ignored;
            fs::remove(file_at(index), ignored);
            kept_bytes_ -= index < found_.files.size() ? found_.files[index].bytes : 0;
        }
        found_.files.resize(first);
    }

    void check_read_limit(uint64_t more_bytes) const {
        if (more_bytes > limits_.read_bytes - read_bytes_) {
            throw PastReadLimit();
        }
    }

    void count(uint64_t bytes) {
        check_read_limit(bytes);
        read_bytes_ += bytes;
    }

    std::string_view read(const Level& level) {
        std::vector<char>& buffer = buffers_.at(level.depth);
        buffer.resize(kBufferBytes);
        const std::string_view piece = level.reader.read(buffer);
        count(piece.size());
        return piece;
    }

    void take_members(const Level& level, const ArchiveReader* outer = nullptr) {
        const size_t files_before = found_.files.size();
        const size_t problems_before = found_.problems.size();
        while (const std::optional<ArchiveReader::Member> member = level.reader.next()) {
            if (!take_member(level, *member)) {
                break;
            }
        }
        if (level.reader.failure().empty() || (outer && !outer->failure().empty())) {
            return;
        }
        // A checksum may come long after the bytes that it covers, so none of them is trusted.
        drop_files_from(files_before);
        found_.problems.resize(problems_before);
        note_problem({fmt::format("{} cannot be unpacked, and gives no symbols: {}", level.name,
                                  level.reader.failure()),
                      "get a whole copy of it"});
    }

    // False where the rest of this level is of no use.
    bool take_member(const Level& level, const ArchiveReader::Member& member) {
        const Format format = level.reader.format();
        if (format == Format::kPlain) {
            note_if_misnamed(level);
            return false;
        }
        if (level.depth == kMostLevels) {
            note_problem({fmt::format("{} lies past the limit of {} archives inside each other, "
                                      "and gives no symbols",
                                      level.name, kMostLevels),
                          "unpack the outer ones first"});
            return false;
        }
        const std::string name =
            format == Format::kArchive ? level.name + "!/" + member.name : level.name;
        count(kBytesPerMember);
        // A toolchain's image holds such test files, which must not cost it all the others.
        if (level.depth > 0 && member.declared_bytes > limits_.read_bytes - read_bytes_) {
            note_problem(about_read_limit(level.name));
            return false;
        }
        check_read_limit(member.declared_bytes);
        if (member.is_encrypted) {
            note_problem({name + " is encrypted, and gives no symbols",
                          "unpack it with its password, and name the folder"});
            return true;
        }
        const std::string_view start = read(level);
        if (member.is_file && (start.starts_with(ELFMAG) || pid_of_perf_map(name))) {
            keep(level, name, start);
        } else if (format == Format::kCompressed) {
            note_if_misnamed(level);
            return false;
        } else if (member.is_file && !start.empty()) {
            look_inside(level, name, start);
        }
        // Skipping would neither count the bytes nor notice that they are missing.
        while (!read(level).empty()) {
        }
        return true;
    }

    void note_if_misnamed(const Level& level) {
        if (std::optional<Warning> problem = about_false_archive(level.name)) {
            note_problem(std::move(*problem));
        }
    }

    void look_inside(const Level& level, const std::string& name, std::string_view start) {
        ArchiveReader inner([&] { return start.empty() ? read(level) : std::exchange(start, {}); },
                            path_ + name);
        take_members({inner, name, level.depth + 1}, &level.reader);
    }

    void keep(const Level& level, const std::string& name, std::string_view start) {
        const fs::path path = file_at(found_.files.size());
        const ecap::UniqueFd file(
            ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
        if (!file) {
            throw_write_error(errno);
        }
        uint64_t bytes = 0;
        for (std::string_view piece = start; !piece.empty(); piece = read(level)) {
            bytes += piece.size();
            check_room(file, bytes);
            write(file, piece);
        }
        // Object files are most of some packages.
        if (pid_of_perf_map(name) || name.ends_with(".dwo") || name.ends_with(".dwp") ||
            ElfFile::open(path, path_ + name)) {
            found_.files.push_back({name, bytes});
            kept_bytes_ += bytes;
        } else {
            drop_files_from(found_.files.size());
        }
    }

    void check_room(const ecap::UniqueFd& file, uint64_t bytes) const {
        if (kept_bytes_ + bytes > limits_.kept_bytes) {
            throw ecap::Error(
                fmt::format(
                    "{} gives no symbols: with the other archives it passes the limit of {}", path_,
                    ecap::format_size(limits_.read_bytes)),
                fmt::format("name fewer archives; {}=SIZE raises the limit", kUnpackLimitVariable));
        }
        // Other programs need the disk too.
        struct statvfs disk {};
        if (::fstatvfs(file.get(), &disk) == 0 &&
            disk.f_bavail * disk.f_frsize <
                std::min(kMostSpareDiskBytes, disk.f_blocks * disk.f_frsize / 20)) {
            throw_write_error(ENOSPC);
        }
    }

    void write(const ecap::UniqueFd& file, std::string_view bytes) const {
        while (!bytes.empty()) {
            const ssize_t written = ::write(file.get(), bytes.data(), bytes.size());
            if (written < 0) {
                throw_write_error(errno);
            }
            bytes.remove_prefix(written);
        }
    }

    [[noreturn]] void throw_write_error(int error) const {
        const std::string what =
            fmt::format("cannot unpack {} into {}", path_, folder_.parent_path().string());
        throw_if_shortage(what, error);
        throw ecap::system_error(what, error,
                                 "that folder is safe to delete, and XDG_CACHE_HOME moves it");
    }

    const std::string& path_;
    const fs::path& folder_;
    const UnpackLimits& limits_;
    std::array<std::vector<char>, kMostLevels> buffers_;
    uint64_t read_bytes_ = 0;
    uint64_t kept_bytes_ = 0;
    size_t problems_left_out_ = 0;
    Unpacked found_;
};

}  // namespace

bool is_worth_unpacking(int fd, const std::string& path) {
    ArchiveReader reader(fd, path);
    const Format format = reader.next() ? reader.format() : Format::kPlain;
    std::array<char, SELFMAG> start{};
    return format == Format::kArchive ||
           (format == Format::kCompressed && reader.read(start) == ELFMAG) ||
           !reader.failure().empty();
}

Unpacked unpack(int fd, const std::string& path, const fs::path& folder,
                const UnpackLimits& limits) {
    ::lseek(fd, 0, SEEK_SET);
    return Unpacker(path, folder, limits).run(fd);
}

std::optional<Warning> about_false_archive(const std::string& path) {
    constexpr std::string_view kEndings[] = {".deb", ".ddeb", ".udeb", ".rpm", ".tar", ".tgz",
                                             ".txz", ".tbz2", ".tzst", ".zip", ".7z",  ".rar"};
    constexpr std::string_view kCompressions[] = {".gz", ".bz2", ".xz",   ".zst", ".lz4",
                                                  ".lz", ".lzo", ".lzma", ".z"};
    const fs::path name(ecap::lower_case(path));
    if (std::ranges::count(kEndings, name.extension().native()) == 0 &&
        (name.stem().extension() != ".tar" ||
         std::ranges::count(kCompressions, name.extension().native()) == 0)) {
        return std::nullopt;
    }
    return Warning{
        path + " is empty, damaged or in a format that is not read, and gives no symbols",
        "get a whole copy of it; deb, rpm, tar and zip are read"};
}

}  // namespace ereport
