#include "report/symbols/archive_reader.h"

#include <archive.h>
#include <archive_entry.h>

#include <cerrno>
#include <clocale>

#include "format/base/error.h"
#include "format/base/limits.h"
#include "report/base/resource_limits.h"
#include "report/symbols/late_library.h"

namespace ereport {
namespace {

constexpr const char* kSoname = "libarchive.so.13";
constexpr size_t kLibraryBytes = size_t{64} << 20;
constexpr size_t kBlockBytes = size_t{16} << 10;
constexpr size_t kLongestName = 1024;

// Not "all": some other filters start programs, and some other formats take any text for theirs.
constexpr const char* kSupported[] = {
    "filter_bzip2", "filter_compress", "filter_gzip", "filter_lz4",  "filter_lzip",
    "filter_lzma",  "filter_rpm",      "filter_xz",   "filter_zstd", "format_ar",
    "format_cpio",  "format_empty",    "format_raw",  "format_tar",  "format_zip"};

// It brings libxml2 and ICU with it, which would slow the start of every run.
struct Library : LateLibrary {
    Library() : LateLibrary(kSoname) {
        if (!is_loaded()) {
            throw_if_short_of_room(std::string("cannot load ") + kSoname, kLibraryBytes);
            throw ecap::Error("no archive is searched for symbols: " + problem(),
                              "install libarchive13");
        }
        for (const char* part : kSupported) {
            supports.push_back(
                find<int (*)(archive*)>((std::string("archive_read_support_") + part).c_str()));
        }
    }

    std::vector<int (*)(archive*)> supports;
    decltype(&archive_read_new) create = find<decltype(create)>("archive_read_new");
    decltype(&archive_read_free) free = find<decltype(free)>("archive_read_free");
    decltype(&archive_read_open) open = find<decltype(open)>("archive_read_open");
    decltype(&archive_read_open_fd) open_fd = find<decltype(open_fd)>("archive_read_open_fd");
    decltype(&archive_read_next_header) next = find<decltype(next)>("archive_read_next_header");
    decltype(&archive_read_data) read = find<decltype(read)>("archive_read_data");
    decltype(&archive_format) format = find<decltype(format)>("archive_format");
    decltype(&archive_filter_code) filter = find<decltype(filter)>("archive_filter_code");
    decltype(&archive_errno) error_number = find<decltype(error_number)>("archive_errno");
    decltype(&archive_error_string) error_text = find<decltype(error_text)>("archive_error_string");
    decltype(&archive_entry_pathname) path = find<decltype(path)>("archive_entry_pathname");
    decltype(&archive_entry_size) size = find<decltype(size)>("archive_entry_size");
    decltype(&archive_entry_filetype) type = find<decltype(type)>("archive_entry_filetype");
    decltype(&archive_entry_is_encrypted) is_encrypted =
        find<decltype(is_encrypted)>("archive_entry_is_encrypted");
};

const Library& library() {
    static const Library loaded;
    return loaded;
}

// libarchive turns names into the thread's encoding, and gives up on those that ASCII lacks.
class Utf8Names {
public:
    Utf8Names() {
        static const auto utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
        earlier_ = ::uselocale(utf8);
    }
    Utf8Names(const Utf8Names&) = delete;
    Utf8Names& operator=(const Utf8Names&) = delete;
    ~Utf8Names() { ::uselocale(earlier_); }

private:
    locale_t earlier_;
};

std::string shown_name(archive_entry* entry) {
    const char* path = library().path(entry);
    std::string_view name = path ? path : "?";
    while (name.starts_with("./") || name.starts_with('/')) {
        name.remove_prefix(name.find('/') + 1);
    }
    return ecap::limits::cut(name, kLongestName);
}

}  // namespace

ArchiveReader::ArchiveReader(std::string name)
    : name_(std::move(name)), handle_(library().create(), library().free) {
    for (const auto support : library().supports) {
        if (!handle_ || support(handle_.get()) == ARCHIVE_FATAL) {
            throw Shortage("cannot read " + name_, ENOMEM);
        }
    }
}

ArchiveReader::ArchiveReader(int fd, std::string name) : ArchiveReader(std::move(name)) {
    if (library().open_fd(handle_.get(), fd, kBlockBytes) != ARCHIVE_OK) {
        fail();
    }
}

ArchiveReader::ArchiveReader(Source source, std::string name) : ArchiveReader(std::move(name)) {
    source_ = std::move(source);
    if (library().open(handle_.get(), this, nullptr, pull, nullptr) != ARCHIVE_OK) {
        fail();
    }
}

ssize_t ArchiveReader::pull(archive*, void* reader, const void** bytes) {
    ArchiveReader& self = *static_cast<ArchiveReader*>(reader);
    try {
        const std::string_view piece = self.source_();
        *bytes = piece.data();
        return static_cast<ssize_t>(piece.size());
    } catch (...) {
        self.source_error_ = std::current_exception();
        return ARCHIVE_FATAL;
    }
}

void ArchiveReader::fail() {
    if (source_error_) {
        std::rethrow_exception(source_error_);
    }
    const int error = library().error_number(handle_.get());
    throw_if_shortage("cannot read " + name_, error);
    if (error == EIO || error == ESTALE) {
        throw ecap::system_error("cannot read " + name_, error);
    }
    const char* text = library().error_text(handle_.get());
    failure_ = text ? text : "it is damaged or cut short";
}

std::optional<ArchiveReader::Member> ArchiveReader::next() {
    const Utf8Names utf8;
    archive_entry* entry = nullptr;
    const int status = failure_.empty() ? library().next(handle_.get(), &entry) : ARCHIVE_EOF;
    // A warning is about a name's encoding, an owner or the like.
    if (source_error_ ||
        (status != ARCHIVE_OK && status != ARCHIVE_WARN && status != ARCHIVE_EOF)) {
        fail();
    }
    if (status == ARCHIVE_EOF || !failure_.empty()) {
        return std::nullopt;
    }
    // A hard link has no type, and in some formats it is the one that has the bytes.
    const mode_t type = library().type(entry);
    Member member{.name = shown_name(entry),
                  .declared_bytes = static_cast<uint64_t>(library().size(entry)),
                  .is_file = type == AE_IFREG || type == 0,
                  .is_encrypted = library().is_encrypted(entry) != 0};
    is_package_ = is_package_ || member.name == "debian-binary";
    return member;
}

std::string_view ArchiveReader::read(std::span<char> buffer) {
    const ssize_t bytes =
        failure_.empty() ? library().read(handle_.get(), buffer.data(), buffer.size()) : 0;
    if (bytes < 0 || source_error_) {
        fail();
        return {};
    }
    return {buffer.data(), static_cast<size_t>(bytes)};
}

ArchiveReader::Format ArchiveReader::format() const {
    switch (library().format(handle_.get()) & ARCHIVE_FORMAT_BASE_MASK) {
        case ARCHIVE_FORMAT_RAW:
            return library().filter(handle_.get(), 0) == ARCHIVE_FILTER_NONE ? Format::kPlain
                                                                             : Format::kCompressed;
        case ARCHIVE_FORMAT_AR:
            return is_package_ ? Format::kArchive : Format::kPlain;
        default:
            return Format::kArchive;
    }
}

}  // namespace ereport
