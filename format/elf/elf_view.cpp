#include "format/elf/elf_view.h"

#include <gelf.h>

#include <algorithm>

#include "format/base/byte_reader.h"

namespace ecap {
namespace {

// Far above what linkers write, so that a made-up header costs little.
constexpr size_t kMostSegments = 1024;
constexpr size_t kMostSections = size_t{1} << 18;
constexpr size_t kLongestSectionName = 256;

}  // namespace

ElfView::ElfView(Elf* elf) {
    GElf_Ehdr header;
    size_t size = 0;
    if (!elf || !gelf_getehdr(elf, &header) || header.e_ident[EI_DATA] != ELFDATA2LSB) {
        return;
    }
    const char* bytes = elf_rawfile(elf, &size);
    if (!bytes) {
        return;
    }
    file_ = {bytes, size};
    machine_ = header.e_machine;
    pointer_size_ = header.e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
    headers_end_ = header.e_ehsize;
    if (header.e_phoff == header.e_ehsize) {
        headers_end_ += uint64_t{header.e_phnum} * header.e_phentsize;
    }
    read_segments(elf);
    read_sections(elf);
}

void ElfView::read_segments(Elf* elf) {
    size_t count = 0;
    if (elf_getphdrnum(elf, &count) != 0 || count > kMostSegments) {
        return;
    }
    GElf_Phdr header;
    for (int i = 0; i < static_cast<int>(count) && gelf_getphdr(elf, i, &header); ++i) {
        segments_.push_back({header.p_type, header.p_flags, header.p_offset, header.p_vaddr,
                             header.p_filesz, header.p_align,
                             slice(file_, header.p_offset, header.p_filesz), header.p_memsz});
    }
}

void ElfView::read_sections(Elf* elf) {
    size_t count = 0;
    size_t names_index = 0;
    if (elf_getshdrnum(elf, &count) != 0 || count > kMostSections) {
        return;
    }
    GElf_Shdr header;
    std::string_view names;
    if (elf_getshdrstrndx(elf, &names_index) == 0 &&
        gelf_getshdr(elf_getscn(elf, names_index), &header)) {
        names = slice(file_, header.sh_offset, header.sh_size);
    }
    for (size_t i = 0; i < count && gelf_getshdr(elf_getscn(elf, i), &header); ++i) {
        const bool stored = header.sh_type != SHT_NOBITS && header.sh_type != SHT_NULL;
        sections_.push_back(
            {ByteReader(slice(names, header.sh_name, kLongestSectionName)).c_string(),
             header.sh_type, header.sh_link, header.sh_flags, header.sh_addr, header.sh_size,
             header.sh_addralign, slice(file_, header.sh_offset, stored ? header.sh_size : 0)});
    }
}

const ElfSection* ElfView::section(std::string_view name) const {
    const auto found = std::find_if(sections_.begin(), sections_.end(), [&](const ElfSection& s) {
        return s.name == name && !s.bytes.empty();
    });
    return found == sections_.end() ? nullptr : &*found;
}

std::string_view ElfView::loaded_at(uint64_t address) const {
    for (const ElfSegment& segment : segments_) {
        if (segment.type == PT_LOAD && address - segment.address < segment.bytes.size()) {
            return segment.bytes.substr(address - segment.address);
        }
    }
    return {};
}

}  // namespace ecap
