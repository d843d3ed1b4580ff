#include <sys/mman.h>
#include <unistd.h>

#include <utility>

#include "format/base/error.h"
#include "format/base/unique_fd.h"
#include "format/perf_data/ordered_records.h"
#include "format/perf_data/records.h"
#include "tests/fuzz/input.h"

namespace {

void read_all(const ecap::perf::Extent& extent) {
    ecap::perf::Description file(extent);
    const ecap::perf::Survey survey(file, {file.data});
    for (ecap::perf::OrderedRecords records(file, survey); records.next_time_ns();) {
        const ecap::perf::Record record = records.take();
        if (record.type == PERF_RECORD_SAMPLE) {
            const auto sample = ecap::perf::Sample::read(record, file);
            test::expect(sample && sample->event < survey.events.size());
            const ecap::perf::Sample parts = sample.value_or(ecap::perf::Sample{});
            for (const auto part :
                 {parts.call_chain, parts.branches, parts.registers, parts.stack}) {
                test::touch(part);
            }
            readings_of(parts, file);
        } else if (const auto map = ecap::perf::Map::read(record)) {
            test::touch(map->path);
            test::touch(map->build_id);
        }
    }
}

}  // namespace

// The parser alone, which takes many more inputs in a second than a whole import does.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    const ecap::UniqueFd file(::memfd_create("input", MFD_CLOEXEC));
    test::expect(std::cmp_equal(::write(file.get(), data, size), size));
    try {
        read_all({"input", file.get(), 0, size});
    } catch (const ecap::Error&) {
        return 0;  // A refusal is a right answer.
    }
    return 0;
}
