#include "record/process/address_space.h"
#include "record/system/files.h"
#include "record/system/proc/procfs.h"
#include "tests/fuzz/input.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    const std::string_view text(reinterpret_cast<const char*>(data), size);
    erecord::AddressSpace space;
    uint64_t time_ns = 0;
    for (const erecord::MappedRange& range : erecord::parse_maps(text)) {
        test::expect(range.start < range.end);
        // The newest mapping wins, however it overlaps the others.
        ++time_ns;
        space.map({range.start, range.end, range.file_offset, nullptr, time_ns}, time_ns);
        const erecord::Mapping* found = space.find(range.end - 1, time_ns);
        test::expect(found && raw(found->to_file_offset(range.start)) == range.file_offset);
    }
    uint64_t previous_end = 0;
    for (const auto& [end, mapping] : space.live()) {
        test::expect(previous_end <= mapping.start && mapping.start < mapping.end);
        previous_end = mapping.end;
    }
    erecord::parse_status(erecord::StatLine(text));
    erecord::to_number(erecord::field_of(text, "NSpid:"));
    return 0;
}
