#include "report/symbols/relocation.h"

#include <elfutils/libdwfl.h>
#include <gelf.h>

#include <algorithm>
#include <cstring>
#include <new>
#include <optional>
#include <vector>

#include "report/symbols/decompress.h"

namespace ereport {
namespace {

bool is_dwarf(const ecap::ElfSection& section) {
    return section.name.starts_with(".debug_") || section.name.starts_with(".zdebug_");
}

// The places of variables are much of a module's DWARF, and have most of its relocations.
bool is_dwarf_for_names(const ecap::ElfSection& section) {
    constexpr std::string_view kUnused[] = {"_loc", "_loclists", "_frame", "_macro"};
    return is_dwarf(section) &&
           std::ranges::none_of(kUnused, [&](auto end) { return section.name.ends_with(end); });
}

// Without it, libdwfl would look for files, of any build.
int find_no_file(Dwfl_Module* /*module*/, void** /*data*/, const char* /*name*/,
                 Dwarf_Addr /*base*/, const char* /*path*/, const char* /*link*/, GElf_Word /*crc*/,
                 char** /*found*/) {
    return -1;
}

std::string take_libdwfl_error() {
    // It has no text for some faults of a symbol table.
    const char* known = dwfl_errmsg(-1);
    const std::string_view text = known ? known : "its tables do not fit together";
    if (text == "out of memory") {
        throw std::bad_alloc();
    }
    return "it cannot be relocated: " + std::string(text);
}

// Each step returns what went wrong, or nothing.
class Image {
public:
    explicit Image(const ElfFile& file) : file_(file), sections_(file.view().sections()) {}

    // Decompressed, as libdwfl may know no zstd.
    std::string copy_needed_sections() {
        if (file_.view().pointer_size() != 8 || !gelf_getehdr(file_.elf(), &header_) ||
            header_.e_shnum != sections_.size()) {
            return "it is not laid out like a module of a 64-bit kernel";
        }
        bytes_.resize(sizeof header_ + sections_.size() * sizeof(Elf64_Shdr));
        headers_.resize(sections_.size());
        bool has_relocations = false;
        uint64_t stored_bytes = 0;
        for (size_t index = 1; index < sections_.size(); ++index) {
            Elf64_Shdr& header = headers_[index];
            gelf_getshdr(elf_getscn(file_.elf(), index), &header);
            header.sh_addr = header.sh_offset = 0;
            if (!is_needed(index)) {
                header.sh_type = SHT_NOBITS;
                header.sh_flags &= ~uint64_t{SHF_COMPRESSED};
                continue;
            }
            stored_bytes += sections_[index].bytes.size();
            if (stored_bytes > file_.view().file().size()) {
                return "its sections overlap";
            }
            const std::optional<PlainBytes> plain = read_section(file_.view(), sections_[index]);
            if (!plain) {
                return "its section " + std::string(sections_[index].name) + " does not decompress";
            }
            append(header, plain->bytes);
            has_relocations = has_relocations || header.sh_type == SHT_RELA;
        }
        return file_.has_dwarf() && !has_relocations ? "its DWARF has lost its relocations" : "";
    }

    std::string apply_relocations() {
        // They are in the kernel or in other modules, and libdwfl would give up at the first.
        change_symbols([](Elf64_Sym& symbol) {
            symbol.st_shndx = symbol.st_shndx == SHN_UNDEF ? SHN_ABS : symbol.st_shndx;
        });
        write_headers();
        static constexpr Dwfl_Callbacks kCallbacks{.find_debuginfo = find_no_file,
                                                   .section_address = dwfl_offline_section_address};
        const std::unique_ptr<Dwfl, decltype(&dwfl_end)> session(dwfl_begin(&kCallbacks), dwfl_end);
        if (!session) {
            throw std::bad_alloc();
        }
        Dwfl_Module* module =
            dwfl_report_offline_memory(session.get(), "", "", bytes_.data(), bytes_.size());
        Dwarf_Addr bias = 0;
        if (!module || dwfl_report_end(session.get(), nullptr, nullptr) != 0 ||
            (file_.has_dwarf() && !dwfl_module_getdwarf(module, &bias))) {
            return take_libdwfl_error();
        }
        Elf* elf = dwfl_module_getelf(module, &bias);
        if (!elf) {
            return take_libdwfl_error();
        }
        take_results(elf);
        return {};
    }

    std::unique_ptr<ElfFile> finish() && {
        change_symbols([&](Elf64_Sym& symbol) {
            if (symbol.st_shndx < std::min<size_t>(headers_.size(), SHN_LORESERVE)) {
                symbol.st_value += headers_[symbol.st_shndx].sh_addr;
            }
        });
        header_.e_type = ET_EXEC;
        write_headers();
        return ElfFile::from_bytes(std::move(bytes_), file_.name());
    }

private:
    bool is_needed(size_t index) const {
        const ecap::ElfSection& section = sections_[index];
        if (section.type == SHT_RELA) {
            const size_t target = headers_[index].sh_info;
            return target < sections_.size() && is_dwarf_for_names(sections_[target]);
        }
        return section.type == SHT_SYMTAB || section.type == SHT_STRTAB ||
               section.type == SHT_NOTE || section.name == ".gnu_debugaltlink" ||
               is_dwarf_for_names(section);
    }

    void append(Elf64_Shdr& header, std::string_view contents) {
        constexpr size_t kAlignment = 8;
        bytes_.resize((bytes_.size() + kAlignment - 1) / kAlignment * kAlignment);
        header.sh_offset = bytes_.size();
        header.sh_size = contents.size();
        header.sh_flags &= ~uint64_t{SHF_COMPRESSED};
        bytes_ += contents;
    }

    // Releases of libelf differ in whether they change the bytes that they were given, or copies.
    void take_results(Elf* elf) {
        for (size_t index = 1; index < headers_.size(); ++index) {
            Elf64_Shdr& header = headers_[index];
            Elf_Scn* section = elf_getscn(elf, index);
            if (GElf_Shdr placed; gelf_getshdr(section, &placed)) {
                header.sh_addr = placed.sh_addr;
            }
            const Elf_Data* data =
                is_dwarf_for_names(sections_[index]) ? elf_getdata(section, nullptr) : nullptr;
            if (data && data->d_buf && data->d_size == header.sh_size) {
                std::memmove(&bytes_[header.sh_offset], data->d_buf, data->d_size);
            }
        }
    }

    template <typename Change>
    void change_symbols(Change change) {
        for (const Elf64_Shdr& table : headers_) {
            const size_t count =
                table.sh_type == SHT_SYMTAB ? table.sh_size / sizeof(Elf64_Sym) : 0;
            for (size_t index = 1; index < count; ++index) {
                char* row = &bytes_[table.sh_offset + index * sizeof(Elf64_Sym)];
                Elf64_Sym symbol;
                std::memcpy(&symbol, row, sizeof symbol);
                change(symbol);
                std::memcpy(row, &symbol, sizeof symbol);
            }
        }
    }

    void write_headers() {
        header_.e_phoff = header_.e_phnum = 0;
        header_.e_shoff = sizeof header_;
        std::memcpy(bytes_.data(), &header_, sizeof header_);
        std::memcpy(&bytes_[sizeof header_], headers_.data(), headers_.size() * sizeof(Elf64_Shdr));
    }

    const ElfFile& file_;
    const std::vector<ecap::ElfSection>& sections_;
    Elf64_Ehdr header_{};
    std::vector<Elf64_Shdr> headers_;
    std::string bytes_;
};

}  // namespace

Relocated relocate(const ElfFile& file) {
    Image image(file);
    std::string problem = file.damage();
    problem = problem.empty() ? image.copy_needed_sections() : problem;
    problem = problem.empty() ? image.apply_relocations() : problem;
    return {problem.empty() ? std::move(image).finish() : nullptr, problem};
}

}  // namespace ereport
