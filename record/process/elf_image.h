#pragma once

#include <sys/stat.h>

#include <compare>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "format/base/unique_fd.h"

struct Elf;

namespace erecord {

// One state of one file. Writing to the file makes another.
struct FileVersion {
    uint64_t device = 0;
    uint64_t inode = 0;
    int64_t size = 0;
    int64_t modified_ns = 0;

    static FileVersion of(const struct stat& status);
    auto operator<=>(const FileVersion&) const = default;
};

// A file's ctime. No program can set it, but renaming or unlinking the file changes it too.
int64_t changed_ns(const struct stat& status);

// An ELF file in memory, paged in as it is read. Its owner may truncate or rewrite it at any time:
// the missing bytes then read as zeros, and `is_intact` tells.
class ElfImage {
public:
    // Null where the bytes are not ELF, or cannot be mapped or read; errno then says why.
    static std::unique_ptr<ElfImage> map(ecap::UniqueFd file, const FileVersion& version);
    static std::unique_ptr<ElfImage> hold(std::string bytes);

    ElfImage(const ElfImage&) = delete;
    ElfImage& operator=(const ElfImage&) = delete;
    ~ElfImage();

    Elf* elf() const { return elf_; }
    std::string_view bytes() const { return {data_, size_}; }
    // -1 for bytes that it holds.
    int descriptor() const { return file_.get(); }
    const FileVersion& version() const { return version_; }
    bool is_intact() const;
    // Gives back the pages read so far. They stay in the page cache.
    void release_pages() const;

private:
    ElfImage() = default;
    bool parse();
    bool pin(uint64_t offset, uint64_t size);

    ecap::UniqueFd file_;
    mutable FileVersion version_;
    mutable int64_t changed_ns_ = 0;
    std::string held_;
    char* data_ = nullptr;
    size_t size_ = 0;
    // The file's own pages, between the pinned headers at either end.
    size_t unpinned_start_ = 0;
    size_t unpinned_end_ = 0;
    Elf* elf_ = nullptr;
};

}  // namespace erecord
