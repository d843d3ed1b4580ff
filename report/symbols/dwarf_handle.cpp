#include "report/symbols/dwarf_handle.h"

#include <elfutils/libdw.h>
#include <gelf.h>

#include <algorithm>

namespace ereport {
namespace {

constexpr std::string_view kNeededSections[] = {"info",        "types",    "abbrev", "str",
                                                "str_offsets", "line_str", "addr",   "ranges",
                                                "rnglists",    "line"};

// "info" for ".debug_info" and ".zdebug_info"; empty for what is not DWARF.
std::string_view dwarf_part(std::string_view name) {
    for (const std::string_view prefix : {".debug_", ".zdebug_"}) {
        if (name.starts_with(prefix)) {
            return name.substr(prefix.size());
        }
    }
    return {};
}

void hide_from_libdw(Elf_Scn* section) {
    GElf_Shdr header;
    if (gelf_getshdr(section, &header)) {
        header.sh_type = SHT_NOBITS;
        gelf_update_shdr(section, &header);
    }
}

void replace_contents(Elf_Scn* section, std::string_view bytes) {
    // Releases of libdw differ in which of the two they ask for.
    for (Elf_Data* data : {elf_getdata(section, nullptr), elf_rawdata(section, nullptr)}) {
        if (data) {
            data->d_buf = const_cast<char*>(bytes.data());
            data->d_size = bytes.size();
            data->d_type = ELF_T_BYTE;
        }
    }
    GElf_Shdr header;
    if (gelf_getshdr(section, &header)) {
        header.sh_flags &= ~GElf_Xword{SHF_COMPRESSED};
        gelf_update_shdr(section, &header);
    }
}

}  // namespace

DwarfHandle::DwarfHandle(const ElfFile& file) : dwarf_(nullptr, dwarf_end) {
    for (size_t index = 0; index < file.view().sections().size(); ++index) {
        if (!prepare_section(file, index)) {
            problem_ = "its section " + std::string(file.view().sections()[index].name) +
                       " does not decompress";
            return;
        }
    }
    dwarf_.reset(dwarf_begin_elf(file.elf(), DWARF_C_READ, nullptr));
    if (!dwarf_) {
        problem_ = dwarf_errmsg(-1);
    }
}

bool DwarfHandle::prepare_section(const ElfFile& file, size_t index) {
    const ecap::ElfSection& section = file.view().sections()[index];
    Elf_Scn* const handle = elf_getscn(file.elf(), index);
    const std::string_view part = dwarf_part(section.name);
    if (section.bytes.empty() ||
        std::ranges::find(kNeededSections, part) == std::end(kNeededSections)) {
        // Given the link, libdw would open whatever lies at its path, of any build.
        if (!part.empty() || section.name == ".gnu_debugaltlink") {
            hide_from_libdw(handle);
        }
        return true;
    }
    std::optional<PlainBytes> plain = read_section(file.view(), section);
    if (!plain) {
        return false;
    }
    if (plain->owner) {
        replace_contents(handle, plain->bytes);
    }
    if (part == "line") {
        line_sections_.lines = plain->bytes;
    } else if (part == "str") {
        line_sections_.strings = plain->bytes;
    } else if (part == "line_str") {
        line_sections_.line_strings = plain->bytes;
    }
    sections_.push_back(std::move(*plain));
    return true;
}

}  // namespace ereport
