#include "report/cli/commands.h"
#include "report/cli/report_options.h"
#include "report/output/info.h"
#include "report/profile/profile_warnings.h"

namespace ereport {
namespace {

int run(CommandLine& line) {
    ReportOptions options(line);
    options.take_captures();
    options.take_json();
    options.take_event("Count stacks, processes and modules by {description}");
    options.keep_all_events();
    options.parse();
    OutputFile output = options.open_output();
    const Profile profile = options.load({.process = true, .residents = true});
    write_output(output,
                 [&] { (options.wants_json() ? write_info_json : write_info)(profile, output); });
    // The other warnings would repeat the report.
    print_warnings(warnings_about_input(profile));
    return options.exit_status(profile);
}

}  // namespace

const Subcommand kInfo{"info", "Show origin, health, and each module's symbols with the fix",
                       "  ereport info night.ecap\n"
                       "  ereport info --json night.ecap | jq .lost\n",
                       run};

}  // namespace ereport
