// A name that a map gives must be that of every line that covers the address.
#include <sstream>

#include "format/base/perf_map_line.h"
#include "format/base/text.h"
#include "report/symbols/perf_map.h"
#include "tests/fuzz/input.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    const std::string bytes(data, data + size);
    std::istringstream text(bytes);
    const ereport::PerfMap map(text);
    std::istringstream lines(bytes);
    for (std::string line; std::getline(lines, line) && line.size() < 1000;) {
        const auto entry = ecap::PerfMapLine::parse(ecap::trimmed(line));
        if (!entry) {
            continue;
        }
        for (const uint64_t address : {entry->start, entry->end - 1}) {
            const ereport::PerfMap::Code* code = map.find(address);
            test::expect(code && (code->name == entry->name ||
                                  code->doubt == ereport::PerfMap::Doubt::kReused));
        }
    }
    return 0;
}
