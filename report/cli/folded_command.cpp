#include "report/cli/commands.h"
#include "report/cli/report_options.h"
#include "report/output/folded.h"

namespace ereport {
namespace {

int run(CommandLine& line) {
    ReportOptions options(line);
    options.take_captures();
    options.take_grouping(Grouping::help_for_stacks());
    options.take_event("Weigh by {steps} instead of by samples");
    options.parse();
    OutputFile output = options.open_output();
    const Profile profile = options.load({.process_name = true});
    const Coverage& coverage = profile.coverage;
    if (profile.event->report.is_periodic() &&
        coverage.shortest_period_ns != coverage.longest_period_ns) {
        print_warnings(
            {{"the captures have different rates, so counts are scaled to the highest"}});
    }
    return options.report(profile, output,
                          [&] { write_folded(profile, options.table().grouping, output); });
}

}  // namespace

const Subcommand kFolded{"folded", "Write one line per stack: process;root;...;leaf COUNT",
                         "  ereport folded night.ecap > night.folded\n"
                         "  ereport folded --by thread --comm redis-server\n",
                         run};

}  // namespace ereport
