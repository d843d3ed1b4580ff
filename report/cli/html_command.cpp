#include "report/cli/commands.h"
#include "report/cli/report_options.h"
#include "report/output/page.h"

namespace ereport {
namespace {

int run(CommandLine& line) {
    ReportOptions options(line);
    options.take_captures();
    options.take_event("Open on {description}");
    options.keep_all_events();
    options.always_weigh_by(nullptr);
    options.parse();
    OutputFile output = options.open_file_output("profile.html");
    Detail detail = Detail::everything();
    detail.time_in_bins = detail.process_root = detail.residents = true;
    const Profile profile = options.load(detail);
    return options.report(profile, output,
                          [&] { write_page(profile, options.event(profile), output); });
}

}  // namespace

const Subcommand kHtml{"html", "Write one self-contained page: flame graph, table, timeline",
                       "  ereport html night.ecap -o night.html\n"
                       "  ereport html --no-native --comm puma -o rails.html\n",
                       run};

}  // namespace ereport
