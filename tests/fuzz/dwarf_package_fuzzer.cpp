// A .dwp package's index, and the files that are made of its units.
#include "format/base/byte_reader.h"
#include "report/symbols/dwarf_package.h"
#include "tests/fuzz/input.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    auto file = ereport::ElfFile::from_bytes({data, data + size}, "input");
    if (!file) {
        return 0;
    }
    ereport::DwarfPackage package(std::move(file));
    const ecap::ElfSection* index = package.file().view().section(".debug_cu_index");
    // The ids are among its words.
    for (ecap::ByteReader words(index ? index->bytes.substr(0, 1024) : ""); !words.at_end();) {
        const uint64_t id = words.u64();
        if (const auto bytes = package.has_unit(id) ? package.unit_as_file(id) : std::nullopt) {
            const auto unit = ereport::ElfFile::from_bytes(*bytes, "unit");
            test::expect(unit && unit->damage().empty() && unit->view().section(".debug_info.dwo"));
        }
    }
    return 0;
}
