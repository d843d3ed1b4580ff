#include <sys/mman.h>

#include <string>

#include "format/base/error.h"
#include "format/capture/capture_reader.h"
#include "report/import/importer.h"
#include "tests/fuzz/input.h"

// Whatever is imported must be a capture that reads whole, and whose books balance.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    const ecap::UniqueFd file(::memfd_create("input", MFD_CLOEXEC));
    ereport::write_scratch_file(file, {reinterpret_cast<const char*>(data), size});
    std::string capture;
    try {
        ereport::import_perf_data({.name = "input", .extents = {{"input", file.get(), 0, size}}},
                                  {}, [&](std::string_view bytes) { capture += bytes; });
    } catch (const ecap::Error&) {
        return 0;  // A refusal is a right answer.
    }
    ecap::Input input = ecap::Input::from_bytes("capture", capture);
    for (const ecap::CaptureSummary& read :
         ecap::read_capture(input, [](const ecap::Segment&) {})) {
        const ecap::SampleTotals& books = read.sample_totals;
        test::expect(read.damage.empty() && books.taken == books.samples + books.total_lost());
    }
    return 0;
}
