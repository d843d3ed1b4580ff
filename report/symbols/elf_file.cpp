#include "report/symbols/elf_file.h"

#include <fcntl.h>
#include <gelf.h>
#include <libdeflate.h>
#include <sys/stat.h>

#include <algorithm>

#include "format/base/byte_reader.h"
#include "format/base/text.h"
#include "format/elf/elf_identity.h"
#include "report/base/resource_limits.h"

namespace ereport {
namespace {

bool could_be_elf(const struct stat& status) {
    // The size also rules out the files of /proc that block a reader.
    return S_ISREG(status.st_mode) && status.st_size >= static_cast<off_t>(sizeof(Elf32_Ehdr));
}

Elf* begin_elf(int fd, std::string& bytes) {
    [[maybe_unused]] static const unsigned version = elf_version(EV_CURRENT);
    return fd >= 0 ? elf_begin(fd, ELF_C_READ_MMAP, nullptr)
                   : elf_memory(bytes.data(), bytes.size());
}

// DWARF 5's `.debug_sup` is in both files, and says which of the two it is in.
std::optional<FileLink> read_debug_sup(const ecap::ElfView& view, bool in_supplement) {
    const ecap::ElfSection* section = view.section(".debug_sup");
    ecap::ByteReader reader(section ? section->bytes : "", 2);
    const bool is_supplement = reader.u8() != 0;
    FileLink link{.path = std::string(reader.c_string())};
    link.build_id = reader.bytes(reader.uleb());
    return reader.ok() && is_supplement == in_supplement ? std::optional(link) : std::nullopt;
}

}  // namespace

ElfFile::ElfFile(std::string path, ecap::UniqueFd fd, std::string bytes)
    : path_(std::move(path)),
      name_(path_),
      fd_(std::move(fd)),
      bytes_(std::move(bytes)),
      elf_(begin_elf(fd_.get(), bytes_), elf_end),
      view_(elf_.get()),
      notes_(ecap::read_identity_notes(view_)) {
    if (const auto own = read_debug_sup(view_, true); own && notes_.build_id.empty()) {
        notes_.build_id = own->build_id;
    }
}

std::unique_ptr<ElfFile> ElfFile::open(const std::string& path, const std::string& name) {
    const std::string& shown = name.empty() ? path : name;
    // Opening a device can have effects of its own, so look first, and again afterwards.
    struct stat status {};
    if (::stat(path.c_str(), &status) != 0 || !could_be_elf(status)) {
        return nullptr;
    }
    ecap::UniqueFd fd(::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
    if (!fd) {
        throw_if_shortage("cannot read " + shown, errno);
    }
    Elf32_Ehdr header{};
    if (!fd || ::fstat(fd.get(), &status) != 0 || !could_be_elf(status) ||
        ::pread(fd.get(), &header, sizeof header, 0) != sizeof header ||
        std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_type == ET_CORE) {
        return nullptr;
    }
    errno = 0;
    auto file = std::make_unique<ElfFile>(path, std::move(fd), std::string());
    // libelf passes on no cause of its own.
    if (errno == ENOMEM && (file->view().file().empty() || !file->damage().empty())) {
        throw Shortage("cannot read " + shown, ENOMEM);
    }
    file->name_ = shown;
    file->inode_ = {status.st_dev, status.st_ino};
    // Unlike an object file, a kernel module has an id. So has a file that dwz made.
    const bool unlinked = file->is_relocatable() && file->notes().build_id.empty();
    return file->view().file().empty() || unlinked ? nullptr : std::move(file);
}

std::unique_ptr<ElfFile> ElfFile::from_bytes(std::string bytes, std::string name) {
    auto file = std::make_unique<ElfFile>(std::move(name), ecap::UniqueFd(), std::move(bytes));
    return file->view().file().empty() ? nullptr : std::move(file);
}

ecap::ElfIdentity ElfFile::identity() const {
    ecap::ElfIdentity identity = notes_;
    if (ecap::needs_content_hash(identity)) {
        identity.content_hash = ecap::hash_content(view_);
    }
    return identity;
}

bool ElfFile::matches(const ecap::ElfIdentity& wanted) const {
    if (!wanted.build_id.empty()) {
        return notes_.build_id == wanted.build_id;
    }
    if (!wanted.content_hash.empty()) {
        return notes_.build_id.empty() && (ecap::hash_content(view_) == wanted.content_hash ||
                                           ecap::hash_segments(view_) == wanted.content_hash);
    }
    return !ecap::needs_content_hash(wanted) && notes_.go_build_id == wanted.go_build_id;
}

uint32_t ElfFile::crc() const {
    return libdeflate_crc32(0, view_.file().data(), view_.file().size());
}

bool ElfFile::is_relocatable() const {
    GElf_Ehdr header{};
    return gelf_getehdr(elf(), &header) && header.e_type == ET_REL;
}

bool ElfFile::has_code() const {
    if (view_.sections().empty()) {
        return !view_.segments().empty();
    }
    return std::ranges::any_of(view_.sections(), [](const ecap::ElfSection& section) {
        return (section.flags & SHF_EXECINSTR) != 0 && !section.bytes.empty();
    });
}

bool ElfFile::has_dwarf() const {
    return view_.section(".debug_info") || view_.section(".zdebug_info");
}

std::string ElfFile::damage() const {
    GElf_Ehdr header{};
    if (gelf_getehdr(elf(), &header) && header.e_shoff != 0 && view_.sections().empty()) {
        return "its section headers are cut off";
    }
    for (const ecap::ElfSection& section : view_.sections()) {
        if (section.type != SHT_NOBITS && section.type != SHT_NULL &&
            section.bytes.size() < section.size) {
            return "its section " + std::string(section.name) + " runs past the end of the file";
        }
    }
    return {};
}

std::optional<FileLink> ElfFile::debug_link() const {
    const ecap::ElfSection* section = view_.section(".gnu_debuglink");
    ecap::ByteReader reader(section ? section->bytes : "");
    FileLink link{.path = std::string(reader.c_string())};
    reader.skip(3 - link.path.size() % 4);
    link.crc = reader.u32();
    return reader.ok() ? std::optional(link) : std::nullopt;
}

std::optional<FileLink> ElfFile::supplement_link() const {
    const ecap::ElfSection* section = view_.section(".gnu_debugaltlink");
    if (!section) {
        return read_debug_sup(view_, false);
    }
    ecap::ByteReader reader(section->bytes);
    FileLink link{.path = std::string(reader.c_string())};
    link.build_id = reader.bytes(reader.remaining());
    return link;
}

std::string describe(const ecap::ElfIdentity& identity) {
    if (!identity.build_id.empty()) {
        return "build-id " + ecap::to_hex(identity.build_id);
    }
    if (!identity.content_hash.empty()) {
        return "content hash " + ecap::to_hex(identity.content_hash);
    }
    return identity.go_build_id.empty() ? "no build-id" : "Go build id " + identity.go_build_id;
}

}  // namespace ereport
