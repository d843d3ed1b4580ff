#include "format/base/text.h"
#include "report/cli/commands.h"
#include "report/cli/report_options.h"
#include "report/output/firefox.h"

namespace ereport {
namespace {

int run(CommandLine& line) {
    ReportOptions options(line);
    options.take_captures();
    options.take_event("Make {description} the samples");
    // Waits are markers beside the samples of any event.
    options.keep_all_events();
    options.parse();
    OutputFile output = options.open_file_output("profile.json.gz");
    Profile profile = options.load({.source = true,
                                    .thread = true,
                                    .time = true,
                                    .labels = true,
                                    .ended_waits = true,
                                    .wait_starts = true});
    if (const std::optional<Warning> warning = warning_about_order(profile)) {
        profile.request_warnings.push_back(*warning);
    }
    const bool is_gzipped = ecap::lower_case(options.output_path()).ends_with(".gz");
    return options.report(profile, output, [&] { write_firefox(profile, is_gzipped, output); });
}

}  // namespace

const Subcommand kFirefox{
    "firefox", "Write a time-ordered profile for the Firefox Profiler and Perfetto",
    "  erecord --timeline -e cpu,waits -- ./server && ereport firefox -o server.json.gz\n"
    "  ereport firefox rotated/ --from 14:03 --to +1m --comm server -o stall.json\n"
    "  ereport firefox -e alloc -o allocations.json.gz\n",
    run};

}  // namespace ereport
