#include "report/cli/commands.h"
#include "report/cli/report_options.h"
#include "report/output/tree.h"

namespace ereport {
namespace {

int run(CommandLine& line) {
    TreeOptions wanted;
    std::string least, depth, root;
    ReportOptions options(line);
    options.take_captures();
    line.flag("--invert", wanted.is_inverted, "Start from the leaves, and show their callers");
    line.option("--root", "REGEX", root, "Start from this function: its callees, or its callers");
    line.option("--min", "PERCENT", least, "Leave out lighter branches; default 1");
    line.option("--depth", "N", depth, "Leave out deeper levels");
    options.take_grouping(Grouping::help_for_stacks());
    options.take_json();
    options.take_event("Weigh by {steps} instead of by samples");
    options.parse();
    wanted.grouping = options.table().grouping;
    wanted.least_percent = least.empty() ? wanted.least_percent : parse_share(least, "--min", 100);
    wanted.most_depth = depth.empty() ? 0 : parse_number(depth, "--depth");

    OutputFile output = options.open_output();
    Profile profile = options.load({});
    if (!root.empty()) {
        wanted.root.emplace(root, "--root").check(std::array<const Profile*, 1>{&profile});
    }
    const CallTree tree(profile, wanted);
    if (wanted.root && tree.rows.empty() && tree.light_branches == 0) {
        profile.request_warnings.push_back(wanted.root->warning_about_no_match());
    }
    return options.report(profile, output, [&] {
        (options.wants_json() ? write_tree_json : write_tree)(profile, wanted, tree, output);
    });
}

}  // namespace

const Subcommand kTree{"tree", "Show who calls what, from the roots or from the leaves",
                       "  ereport tree night.ecap --min 5\n"
                       "  ereport tree --invert --depth 4\n"
                       "  ereport tree --invert --root malloc\n"
                       "  ereport tree --by command /var/lib/erecord/ --from 14:03 --to +1m\n",
                       run};

}  // namespace ereport
