#include <fmt/format.h>

#include <cstdio>

#include "format/base/units.h"
#include "report/base/exit_status.h"
#include "report/cli/capture_output.h"
#include "report/cli/commands.h"
#include "report/cli/progress.h"
#include "report/cli/report_options.h"
#include "report/profile/profile_warnings.h"
#include "report/symbols/pack.h"

namespace ereport {
namespace {

int run(CommandLine& line) {
    std::vector<std::string> paths;
    std::string output_path;
    PackOptions options;
    bool strict = false;
    line.positional("CAPTURE", paths,
                    "A file or a folder; default profile.ecap; - is standard input");
    line.option("-o,--output", "FILE", output_path, "Default standard output");
    line.option("-s,--symbols", "PATH", options.symbols.paths,
                "A file, tree or archive to search by build-id, or a perf map; repeatable");
    line.flag("--redact", options.redact,
              "Remove host names, directories, arguments and load addresses, and list what stays");
    line.flag("--strict", strict, "Exit 3 for a damaged capture or a module without symbols");
    line.parse();
    if (paths.size() > 1) {
        throw line.usage_error("pack takes one capture",
                               "join several: cat *.ecap | ereport pack -");
    }
    const std::string path = captures_or_default(paths).front();
    OutputFile output(output_path, kCaptureMode);
    if (output.is_terminal()) {
        throw line.usage_error("a capture is not for a terminal", "name a file: -o packed.ecap");
    }

    CaptureFiles files({path});
    files.use_symbols(options.symbols);
    ecap::Input input = files.open_joined(path);
    uint64_t bytes = 0;
    const PackOutcome outcome = [&] {
        const Progress progress("packing " + input.name());
        return pack(input, options, [&](std::string_view piece) {
            output.write(piece);
            bytes += piece.size();
        });
    }();
    if (bytes == 0) {
        throw ecap::Error(input.name() + " has no readable chunk, so there is nothing to pack",
                          "`ereport check` tells what is wrong with it");
    }
    output.commit();

    const std::vector<Warning> damage = warnings_about_damage(outcome.written.captures);
    const bool flawed = outcome.lacks_symbols || !damage.empty() || files.has_losses();
    print_warnings(warnings_about_files(files));
    print_warnings(damage);
    print_warnings(outcome.warnings);
    ecap::print_message(
        "ereport",
        fmt::format("wrote {} ({}{}), with names for {} of {} sampled addresses", output.name(),
                    ecap::format_size(bytes), options.redact ? ", redacted" : "",
                    ecap::format_count(outcome.named_addresses),
                    ecap::format_count(outcome.sampled_addresses)));
    if (options.redact) {
        ecap::print_message("ereport", "it still tells:");
        std::fputs(outcome.written.remaining.describe().c_str(), stderr);
    }
    return strict && flawed ? kExitFlawed : kExitSuccess;
}

}  // namespace

const Subcommand kPack{"pack",
                       "Write the capture again with its names, lines and inline frames inside",
                       "  ereport pack night.ecap -s build/ -o packed.ecap\n"
                       "  ereport pack --redact -o for-the-bug-report.ecap\n",
                       run};

}  // namespace ereport
