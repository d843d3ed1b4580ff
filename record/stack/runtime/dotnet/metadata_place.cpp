#include "record/stack/runtime/dotnet/metadata_place.h"

#include <string>

#include "record/stack/runtime/dotnet/reads.h"

namespace erecord::dotnet {
namespace {

constexpr size_t kHeadersBytes = 1024;
constexpr size_t kRecordBytes = 32;
// Of a loaded image: its sections lie at their addresses, and not as in the file.
constexpr uint32_t kIsMapped = 1;

// A PE file, which an assembly is on any system.
class PeImage {
public:
    PeImage(TargetMemory& memory, uint64_t base, bool is_mapped)
        : bytes_(memory.read(base, kHeadersBytes)),
          header_(ecap::slice(bytes_, field<uint32_t>(bytes_, kHeaderPlace))),
          base_(base),
          is_mapped_(is_mapped) {}

    // 0 for none.
    uint64_t managed_header() const {
        if (!bytes_.starts_with("MZ") || !header_.starts_with("PE")) {
            return 0;
        }
        const bool is_wide = field<uint16_t>(header_, kOptionalHeader) == kWideMagic;
        return address_of(field<uint32_t>(
            header_, kOptionalHeader + (is_wide ? kWideManagedEntry : kNarrowManagedEntry)));
    }

    // 0 where no section holds it.
    uint64_t address_of(uint32_t relative) const {
        ecap::ByteReader sections(header_,
                                  kOptionalHeader + field<uint16_t>(header_, kOptionalHeaderSize));
        for (auto left = field<uint16_t>(header_, kSectionCount); left != 0 && sections.ok();
             --left) {
            const std::string_view section = sections.bytes(kSectionBytes);
            const uint32_t offset = relative - field<uint32_t>(section, kSectionAddress);
            if (offset < field<uint32_t>(section, kSectionSize)) {
                return base_ +
                       (is_mapped_ ? relative : field<uint32_t>(section, kSectionPlace) + offset);
            }
        }
        return 0;
    }

private:
    static constexpr size_t kHeaderPlace = 60;
    static constexpr size_t kSectionCount = 6;
    static constexpr size_t kOptionalHeaderSize = 20;
    static constexpr size_t kOptionalHeader = 24;
    static constexpr uint16_t kWideMagic = 0x20b;
    static constexpr size_t kNarrowManagedEntry = 208;
    static constexpr size_t kWideManagedEntry = 224;
    static constexpr size_t kSectionAddress = 12;
    static constexpr size_t kSectionSize = 16;
    static constexpr size_t kSectionPlace = 20;
    static constexpr size_t kSectionBytes = 40;

    const std::string bytes_;
    const std::string_view header_;
    uint64_t base_;
    bool is_mapped_;
};

MetadataPlace in_image(const Target& target, uint64_t image) {
    constexpr size_t kMetadataAddress = 8;
    constexpr size_t kMetadataSize = 12;
    const auto& [memory, layout, port, globals] = target;
    const std::string loaded =
        memory.read(pointer_in(memory, image, layout.image_loaded), kRecordBytes);
    const PeImage file(memory, field<uint64_t>(loaded, layout.loaded_base),
                       field<uint32_t>(loaded, layout.loaded_flags) & kIsMapped);
    const std::string header = memory.read(file.managed_header(), kRecordBytes);
    return {file.address_of(field<uint32_t>(header, kMetadataAddress)),
            field<uint32_t>(header, kMetadataSize)};
}

MetadataPlace in_emitted_module(const Target& target, uint64_t module) {
    const auto& [memory, layout, port, globals] = target;
    const uint64_t copy = pointer_in(memory, module, layout.module_emitted_metadata);
    return {layout.are_emitted_bytes_apart ? pointer_in(memory, copy, layout.emitted_bytes)
                                           : copy + layout.emitted_bytes,
            memory.load<uint32_t>(copy).value_or(0), true};
}

}  // namespace

std::optional<MetadataPlace> find_metadata(const Target& target, uint64_t module) {
    const uint64_t file = pointer_in(target.memory, module, target.layout.module_file);
    const uint64_t image = pointer_in(target.memory, file, target.layout.file_image);
    const MetadataPlace place =
        image != 0 ? in_image(target, image) : in_emitted_module(target, module);
    return place.address != 0 && place.bytes != 0 ? std::optional(place) : std::nullopt;
}

}  // namespace erecord::dotnet
