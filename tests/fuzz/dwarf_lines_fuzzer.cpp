#include "report/symbols/line_table.h"
#include "tests/fuzz/input.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    const std::string_view bytes(reinterpret_cast<const char*>(data), size);
    ecap::AddressRanges code;
    code.add(1, UINT64_MAX, {});
    code.seal();
    ereport::LineTable table({bytes, bytes, bytes}, 0, "/build", code,
                             ereport::Discriminators::kKeep);
    for (uint64_t address = 0; address < 0x1000; address += 7) {
        test::touch(table.file_name(table.find(address).value_or(ereport::SourcePlace{}).file));
        table.discriminator_at(address);
    }
    return 0;
}
