#include "report/cli/commands.h"
#include "report/cli/report_options.h"
#include "report/output/pprof.h"

namespace ereport {
namespace {

int run(CommandLine& line) {
    ReportOptions options(line);
    options.take_captures();
    options.take_grouping(
        "Keep samples apart with labels: process, thread, command, cpu, age, cause, lock or "
        "cgroup");
    options.take_event("Make {description} the default sample type");
    options.keep_all_events();
    options.always_weigh_by(nullptr);
    options.parse();
    const Grouping& grouping = options.table().grouping;
    if (grouping.is_of_frames() && grouping.by != Grouping::By::kFunction) {
        throw line.usage_error("--by: a pprof profile always has its lines and modules",
                               "choose when you view it: go tool pprof -lines");
    }
    OutputFile output = options.open_file_output("profile.pb.gz");
    const Profile profile = options.load({.source = true, .labels = true});
    return options.report(profile, output,
                          [&] { write_pprof(profile, options.event(profile), output); });
}

}  // namespace

const Subcommand kPprof{
    "pprof", "Write a gzipped pprof profile",
    "  ereport pprof night.ecap -o night.pb.gz && go tool pprof -top night.pb.gz\n"
    "  ereport pprof --by thread -o threads.pb.gz\n"
    "  ereport pprof fleet/*.ecap --comm server -o default.pgo\n",
    run};

}  // namespace ereport
