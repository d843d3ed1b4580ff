#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "format/base/unique_fd.h"
#include "format/elf/elf_view.h"
#include "format/elf/module.h"

namespace ereport {

// A reference from one file to another, which is known by a build-id or by a checksum.
struct FileLink {
    std::string path;
    std::string build_id;
    uint32_t crc = 0;
};

class ElfFile {
public:
    // Null unless `path` is a regular file that holds a linked program, a library, a kernel module
    // or their debug data. It never opens a FIFO or a device. Throws Shortage. `name` is by default
    // the path.
    static std::unique_ptr<ElfFile> open(const std::string& path, const std::string& name = {});
    static std::unique_ptr<ElfFile> from_bytes(std::string bytes, std::string name);

    ElfFile(std::string path, ecap::UniqueFd fd, std::string bytes);
    ElfFile(const ElfFile&) = delete;
    ElfFile& operator=(const ElfFile&) = delete;

    const std::string& path() const { return path_; }
    // What to call it: its path, or that of its archive with the member's name.
    const std::string& name() const { return name_; }
    Elf* elf() const { return elf_.get(); }
    const ecap::ElfView& view() const { return view_; }
    bool is_same_file(const ElfFile& other) const { return fd_ && inode_ == other.inode_; }

    // Without a content hash, which is costly.
    const ecap::ElfIdentity& notes() const { return notes_; }
    ecap::ElfIdentity identity() const;
    bool matches(const ecap::ElfIdentity& wanted) const;
    uint32_t crc() const;

    // As a kernel module is: its sections have no addresses yet.
    bool is_relocatable() const;
    bool has_code() const;
    bool has_dwarf() const;
    bool has_symtab() const { return view_.section(".symtab") != nullptr; }
    // Why the file cannot be whole. Empty where its headers show no damage.
    std::string damage() const;

    std::optional<FileLink> debug_link() const;
    // The file that dwz moved shared DWARF into.
    std::optional<FileLink> supplement_link() const;

private:
    std::string path_;
    std::string name_;
    ecap::UniqueFd fd_;
    std::string bytes_;
    std::unique_ptr<Elf, int (*)(Elf*)> elf_;
    ecap::ElfView view_;
    ecap::ElfIdentity notes_;
    std::pair<dev_t, ino_t> inode_;
};

// "build-id 1f2e...", or what stands in for one.
std::string describe(const ecap::ElfIdentity& identity);

}  // namespace ereport
