#include <zstd.h>

#include <algorithm>

#include "format/capture/capture_reader.h"
#include "format/capture/framing.h"
#include "report/output/folded.h"
#include "report/output/info.h"
#include "report/output/page.h"
#include "report/output/pprof.h"
#include "report/output/top.h"
#include "report/profile/load.h"
#include "report/profile/overview.h"
#include "tests/fuzz/input.h"

namespace {

void read_as_file(const std::string& bytes) {
    ecap::Input input = ecap::Input::from_bytes("input", bytes);
    for (const ecap::CaptureSummary& capture :
         ecap::read_capture(input, [](const ecap::Segment&) {})) {
        const ecap::SampleTotals& books = capture.sample_totals;
        test::expect(!capture.damage.empty() || books.taken == books.samples + books.total_lost());
    }
}

// No mutation gets past a checksum, so the bytes also serve as what a good frame holds.
void report_as_chunks(std::string plain) {
    // Paths then stay inside the current folder.
    std::ranges::replace(plain, '/', '_');
    static ZSTD_CCtx* const context = ZSTD_createCCtx();
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    std::string frame(ZSTD_compressBound(plain.size()), '\0');
    frame.resize(ZSTD_compress2(context, frame.data(), frame.size(), plain.data(), plain.size()));

    ereport::Detail detail = ereport::Detail::everything();
    detail.age = detail.residents = true;
    // Each event has its turn.
    const ereport::LoadOptions options{
        .detail = detail,
        .event = &ereport::kEventTypes[plain.size() % ecap::kSeriesCount],
        .with_all_events = true};
    ereport::ProfileLoader loader(options);
    loader.add(ecap::Input::from_bytes("input", ecap::file_header() + frame));
    const ereport::Profile profile = std::move(loader).finish();
    test::expect(ereport::sum_of(profile, ereport::kDefaultEvent).count ==
                 profile.sample_totals.samples);

    ereport::OutputFile output("/dev/null");
    ereport::write_top(profile, {{ereport::Grouping::By::kLine}}, 0, output);
    ereport::write_folded(profile, {ereport::Grouping::By::kThread}, output);
    ereport::write_page(profile, ereport::kDefaultEvent, nullptr, output);
    ereport::write_info(profile, output);
    ereport::write_info_json(profile, output);
    ereport::write_pprof(profile, ereport::kDefaultEvent, output);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    const std::string bytes(data, data + size);
    try {
        bytes.starts_with('\n') ? report_as_chunks(bytes) : read_as_file(bytes);
    } catch (const ecap::Error&) {
        return 0;  // A refusal is a right answer.
    }
    return 0;
}
