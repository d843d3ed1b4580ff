#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

struct archive;

namespace ereport {

// The members of an archive, in their order, through libarchive. It creates no file and runs no
// program. A failure is a value, but for a Shortage and a read error of the file itself.
class ArchiveReader {
public:
    // Gives the next bytes, which last until the next call, and none at the end.
    using Source = std::function<std::string_view()>;

    struct Member {
        std::string name;
        uint64_t declared_bytes = 0;  // 0 also where it is not known
        bool is_file = false;
        bool is_encrypted = false;
    };

    // Bytes in no archive's format read as one member, whose name means nothing.
    enum class Format { kPlain, kCompressed, kArchive };

    // Both throw where libarchive cannot be loaded. `fd` must outlive the reader.
    ArchiveReader(int fd, std::string name);
    ArchiveReader(Source source, std::string name);
    ArchiveReader(const ArchiveReader&) = delete;
    ArchiveReader& operator=(const ArchiveReader&) = delete;

    // Empty at the end, and after a failure.
    std::optional<Member> next();
    // Fills `buffer` from the current member, as far as that goes.
    std::string_view read(std::span<char> buffer);

    // Known once `next` has given a member. A static library counts as plain.
    Format format() const;
    const std::string& name() const { return name_; }
    // Empty while all is well.
    const std::string& failure() const { return failure_; }

private:
    explicit ArchiveReader(std::string name);
    static ssize_t pull(archive* handle, void* reader, const void** bytes);
    void fail();

    std::string name_;
    Source source_;
    // It must not pass through libarchive's frames.
    std::exception_ptr source_error_;
    std::unique_ptr<archive, int (*)(archive*)> handle_;
    std::string failure_;
    bool is_package_ = false;
};

}  // namespace ereport
