#include "report/cli/commands.h"
#include "report/cli/report_options.h"
#include "report/output/top.h"
#include "report/profile/profile_warnings.h"

namespace ereport {
namespace {

int run(CommandLine& line) {
    ReportOptions options(line);
    options.take_captures();
    options.take_table_options();
    options.take_event("Weigh by {steps} instead of by samples");
    options.keep_ratio();
    options.parse();
    OutputFile output = options.open_output();
    const Profile profile = options.load({.age = true});
    return options.report(profile, output, [&] {
        if (options.wants_json()) {
            write_top_json(profile, options.table(), output);
        } else {
            write_top(profile, options.table(), lines_taken_by(warnings_about(profile)), output);
        }
    });
}

}  // namespace

const Subcommand kTop{"top", "Show the hottest functions, lines, modules, processes or threads",
                      "  ereport top night.ecap\n"
                      "  ereport top --by line --focus parse_request\n"
                      "  ereport top /var/lib/erecord/ --from 14:03 --to +1m\n"
                      "  ereport top -e live --min-age 1m\n"
                      "  ereport top --by host fleet/ --json\n",
                      run};

}  // namespace ereport
