#include "format/limits.h"
#include "report/symbols/symbolizer.h"
#include "tests/fuzz/input.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    const std::string shown = ereport::display_name({data, data + size});
    test::expect(shown.empty() == (size == 0) && shown.size() <= ecap::limits::kNameBytes);
    return 0;
}
