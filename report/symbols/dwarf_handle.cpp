#include "report/symbols/dwarf_handle.h"

#include <elfutils/libdw.h>
#include <gelf.h>

#include <algorithm>
#include <climits>
#include <future>
#include <new>

#include "report/base/resource_limits.h"

namespace ereport {
namespace {

constexpr std::string_view kNeededSections[] = {"info",        "types",    "abbrev", "str",
                                                "str_offsets", "line_str", "addr",   "ranges",
                                                "rnglists",    "line"};

constexpr size_t kMostSections = 2 * std::size(kNeededSections);

// "info" for ".debug_info" and ".zdebug_info"; empty for what is not DWARF.
std::string_view dwarf_part(std::string_view name) {
    for (const std::string_view prefix : {".debug_", ".zdebug_"}) {
        if (name.starts_with(prefix)) {
            return name.substr(prefix.size());
        }
    }
    return {};
}

std::future<std::optional<PlainBytes>> start_reading(const ecap::ElfView& elf,
                                                     const ecap::ElfSection& section) {
    constexpr size_t kWorthAThread = size_t{256} << 10;
    const bool is_slow =
        (section.flags & SHF_COMPRESSED) != 0 && section.bytes.size() > kWorthAThread;
    return std::async(is_slow ? launch_policy() : std::launch::deferred,
                      [&] { return read_section(elf, section); });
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

[[gnu::noreturn]] void throw_bad_alloc() {
    throw std::bad_alloc();
}

}  // namespace

void throw_when_out_of_memory(Dwarf* dwarf) {
    dwarf_new_oom_handler(dwarf, throw_bad_alloc);
}

void require_room_for_libdw() {
    constexpr size_t kBytes = size_t{512} << 10;
    if (!has_room_for(kBytes)) {
        throw std::bad_alloc();
    }
}

std::string take_libdw_error() {
    const char* text = dwarf_errmsg(-1);
    dwarf_errno();
    // Its error numbers are private.
    if (std::string_view(text) == "out of memory") {
        throw std::bad_alloc();
    }
    return text;
}

DwarfHandle::DwarfHandle(const ElfFile& file) : dwarf_(nullptr, dwarf_end) {
    const std::vector<ecap::ElfSection>& sections = file.view().sections();
    std::vector<std::pair<size_t, std::future<std::optional<PlainBytes>>>> needed;
    for (size_t index = 0; index < sections.size(); ++index) {
        const ecap::ElfSection& section = sections[index];
        const std::string_view part = dwarf_part(section.name);
        if (!section.bytes.empty() && needed.size() < kMostSections &&
            std::ranges::find(kNeededSections, part) != std::end(kNeededSections)) {
            needed.emplace_back(index, start_reading(file.view(), section));
        } else if (!part.empty() || section.name == ".gnu_debugaltlink") {
            // Given the link, libdw would open whatever lies at its path, of any build.
            hide_from_libdw(elf_getscn(file.elf(), index));
        }
    }
    // The small ones are read here while threads read the large ones.
    for (auto& [index, reading] : needed) {
        if (reading.wait_for(std::chrono::seconds(0)) == std::future_status::deferred) {
            reading.wait();
        }
    }
    for (auto& [index, reading] : needed) {
        std::optional<PlainBytes> plain = reading.get();
        if (!plain) {
            problem_ = "its section " + std::string(sections[index].name) + " does not decompress";
            return;
        }
        // libdw would read the last string on into whatever follows it.
        if (sections[index].name.ends_with("_str") && !plain->bytes.empty() &&
            plain->bytes.back() != '\0') {
            problem_ = "its section " + std::string(sections[index].name) + " ends inside a name";
            return;
        }
        if (plain->owner) {
            replace_contents(elf_getscn(file.elf(), index), plain->bytes);
        }
        if (dwarf_part(sections[index].name) == "str") {
            strings_section_ = elf_getscn(file.elf(), index);
        }
        keep(dwarf_part(sections[index].name), std::move(*plain));
    }
    // By the descriptor's path, libdw 0.191 would open whatever is called FILE.dwp.
    elf_cntl(file.elf(), ELF_C_FDDONE);
    require_room_for_libdw();
    dwarf_.reset(dwarf_begin_elf(file.elf(), DWARF_C_READ, nullptr));
    if (!dwarf_) {
        problem_ = take_libdw_error();
        return;
    }
    throw_when_out_of_memory(dwarf_.get());
}

void DwarfHandle::with_string_replaced(const char* text, const std::string& path,
                                       const std::function<void()>& work) {
    const std::string_view strings = line_sections_.strings;
    const char* const start = writable_strings_.empty() ? strings.data() : writable_strings_.data();
    const size_t offset = reinterpret_cast<uintptr_t>(text) - reinterpret_cast<uintptr_t>(start);
    if (offset >= strings.size() || path.size() >= PATH_MAX) {
        work();
        return;
    }
    if (writable_strings_.empty()) {
        writable_strings_ = std::string(strings).append(PATH_MAX, '\0');
        replace_contents(strings_section_, {writable_strings_.data(), strings.size()});
    }
    const std::string hidden = writable_strings_.substr(offset, path.size() + 1);
    std::copy_n(path.c_str(), hidden.size(), &writable_strings_[offset]);
    work();
    std::ranges::copy(hidden, &writable_strings_[offset]);
}

void DwarfHandle::keep(std::string_view part, PlainBytes plain) {
    if (part == "line") {
        line_sections_.lines = plain.bytes;
    } else if (part == "str") {
        line_sections_.strings = plain.bytes;
    } else if (part == "line_str") {
        line_sections_.line_strings = plain.bytes;
    }
    sections_.push_back(std::move(plain));
}

}  // namespace ereport
