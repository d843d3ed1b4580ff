#include "record/stack/unwind/debug_frame.h"

#include <dwarf.h>
#include <elf.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "format/base/byte_reader.h"

namespace erecord {
namespace {

constexpr size_t kMostBytes = 16 << 20;
// ELFCOMPRESS_ZSTD, which older headers lack.
constexpr uint32_t kZstd = 2;

template <typename Value>
void append(std::string& bytes, const Value& value) {
    bytes.append(reinterpret_cast<const char*>(&value), sizeof(value));
}

template <typename Compression>
std::string unpack(std::string_view stored) {
    const auto header = ecap::ByteReader(stored).read<Compression>();
    const std::string_view packed = ecap::slice(stored, sizeof(header));
    std::string bytes(header.ch_size <= kMostBytes ? header.ch_size : 0, '\0');
    uLongf size = bytes.size();
    const bool is_whole =
        header.ch_type == kZstd
            ? ZSTD_decompress(bytes.data(), size, packed.data(), packed.size()) == size
            : uncompress(reinterpret_cast<Bytef*>(bytes.data()), &size,
                         reinterpret_cast<const Bytef*>(packed.data()), packed.size()) == Z_OK;
    return is_whole ? bytes : "";
}

// The two differ only in how an entry tells its kind, and points at the one that it shares. Returns
// each function's address and the offset of its entry.
std::vector<std::array<uint64_t, 2>> recast_entries(std::string& entries, size_t address_bytes) {
    std::vector<std::array<uint64_t, 2>> index;
    for (ecap::ByteReader reader(entries); reader.ok() && !reader.at_end();) {
        const size_t start = entries.size() - reader.remaining();
        ecap::ByteReader entry(reader.bytes(reader.u32()));
        const uint32_t shared = entry.u32();
        const uint32_t distance = shared == UINT32_MAX ? 0 : start + sizeof(uint32_t) - shared;
        if (!entry.ok()) {
            continue;
        }
        std::memcpy(&entries[start + sizeof(uint32_t)], &distance, sizeof(distance));
        // A function that the linker has dropped is left at 0.
        if (const uint64_t address = entry.sized(address_bytes); distance != 0 && address != 0) {
            index.push_back({address, start});
        }
    }
    std::ranges::sort(index);
    return index;
}

template <typename Header, typename Segment, typename Compression>
std::string recast(const ecap::ElfView& file, const ecap::ElfSection& section) {
    std::string entries = (section.flags & SHF_COMPRESSED) != 0 ? unpack<Compression>(section.bytes)
                          : section.bytes.size() <= kMostBytes  ? std::string(section.bytes)
                                                                : "";
    const auto index = recast_entries(entries, file.pointer_size());
    if (index.empty()) {
        return {};
    }
    auto header = ecap::ByteReader(file.file()).read<Header>();
    header.e_phoff = sizeof(Header);
    header.e_phnum = 1;
    header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
    constexpr std::array<uint8_t, 4> kEncodings = {1, DW_EH_PE_udata8, DW_EH_PE_udata8,
                                                   DW_EH_PE_udata8};
    Segment segment{.p_type = PT_GNU_EH_FRAME};
    segment.p_offset = segment.p_vaddr = sizeof(Header) + sizeof(Segment);
    segment.p_filesz = sizeof(kEncodings) + (index.size() + 1) * sizeof(index[0]);
    const uint64_t entries_at = segment.p_offset + segment.p_filesz;
    std::string bytes;
    bytes.reserve(entries_at + entries.size());
    append(bytes, header);
    append(bytes, segment);
    append(bytes, kEncodings);
    append(bytes, std::array<uint64_t, 2>{entries_at, index.size()});
    for (const auto& [address, offset] : index) {
        append(bytes, std::array{address, entries_at + offset});
    }
    return bytes += entries;
}

}  // namespace

std::string recast_debug_frame(const ecap::ElfView& file) {
    const ecap::ElfSection* section = file.section(".debug_frame");
    if (!section) {
        return {};
    }
    return file.pointer_size() == 8 ? recast<Elf64_Ehdr, Elf64_Phdr, Elf64_Chdr>(file, *section)
                                    : recast<Elf32_Ehdr, Elf32_Phdr, Elf32_Chdr>(file, *section);
}

}  // namespace erecord
