#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

struct Elf;

namespace ecap {

struct ElfSegment {
    uint32_t type = 0;
    uint32_t flags = 0;
    uint64_t offset = 0;
    uint64_t address = 0;
    uint64_t file_size = 0;
    uint64_t alignment = 0;
    std::string_view bytes;  // shorter than file_size where the file is cut
    uint64_t memory_size = 0;
};

struct ElfSection {
    std::string_view name;
    uint32_t type = 0;
    uint32_t link = 0;
    uint64_t flags = 0;
    uint64_t address = 0;
    uint64_t size = 0;
    uint64_t alignment = 0;
    std::string_view bytes;  // as stored: perhaps compressed, cut short, or absent (SHT_NOBITS)
};

// The headers of an ELF file, with every offset and size checked against the file. It points into
// the Elf, which must outlive it. A file that is not little-endian ELF has no segments or sections.
class ElfView {
public:
    explicit ElfView(Elf* elf);

    std::string_view file() const { return file_; }
    uint16_t machine() const { return machine_; }
    size_t pointer_size() const { return pointer_size_; }
    // Where the ELF header and the program headers after it end.
    uint64_t headers_end() const { return headers_end_; }
    const std::vector<ElfSegment>& segments() const { return segments_; }
    // By their index in the file.
    const std::vector<ElfSection>& sections() const { return sections_; }

    // Null where there is none, or where it has no bytes in this file.
    const ElfSection* section(std::string_view name) const;
    // The file's bytes from a link-time address to the end of their segment.
    std::string_view loaded_at(uint64_t address) const;

private:
    void read_segments(Elf* elf);
    void read_sections(Elf* elf);

    std::string_view file_;
    uint16_t machine_ = 0;
    size_t pointer_size_ = 8;
    uint64_t headers_end_ = 0;
    std::vector<ElfSegment> segments_;
    std::vector<ElfSection> sections_;
};

}  // namespace ecap
