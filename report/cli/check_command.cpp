#include <fmt/format.h>

#include "format/base/text.h"
#include "format/base/units.h"
#include "format/capture/capture_reader.h"
#include "format/capture/imported.h"
#include "report/base/exit_status.h"
#include "report/cli/commands.h"
#include "report/cli/progress.h"
#include "report/cli/report_options.h"
#include "report/profile/overview.h"
#include "report/profile/profile_warnings.h"

namespace ereport {
namespace {

std::string verdict_on(const ecap::CaptureSummary& capture) {
    std::string text = fmt::format(
        "{}: {}: {}, {}, {}\n", ecap::printable(capture.name), capture.intact() ? "ok" : "damaged",
        count_of(capture.chunks, "good chunk"), count_of(samples_read_from(capture), "sample"),
        ecap::format_duration(capture.end_ns - capture.start_ns));
    for (const std::string& damage : capture.damage) {
        text += fmt::format("  {}\n", damage);
    }
    for (const Warning& warning : warnings_about_import(capture)) {
        text += fmt::format("  {}\n", ecap::printable(warning.message));
    }
    if (!capture.clean_end && !is_imported(capture.origin)) {
        text +=
            "  it has no closing chunk: the recorder is still running or was killed, or the "
            "file was cut short\n";
    }
    for (const auto& [reason, lost] : capture.sample_totals.lost) {
        text += fmt::format("  lost {}: {}\n", count_of(lost.samples, "sample"),
                            ecap::printable(reason));
    }
    return text;
}

std::vector<ecap::CaptureSummary> read_all_of(CaptureFiles& files, size_t file) {
    const Progress progress("checking " + files.path(file));
    std::optional<ecap::Input> input = files.open(file);
    return input ? ecap::read_capture(*input, [](const ecap::Segment&) {})
                 : std::vector<ecap::CaptureSummary>();
}

int run(CommandLine& line) {
    std::vector<std::string> paths;
    line.positional("CAPTURE", paths,
                    "Files or folders; default profile.ecap; - is standard input");
    line.parse();
    OutputFile output("-");
    bool failed = false;
    bool flawed = false;
    CaptureFiles files(captures_or_default(paths));
    for (size_t file = 0; file < files.size(); ++file) {
        // One unreadable file should not hide the verdicts on the others.
        std::vector<ecap::CaptureSummary> captures;
        try {
            captures = read_all_of(files, file);
        } catch (const ecap::Error& error) {
            print_warnings({{error.what(), error.hint()}});
            failed = true;
        }
        for (const ecap::CaptureSummary& capture : captures) {
            write_output(output, [&] { output.write(verdict_on(capture)); });
            flawed |= !capture.intact();
        }
    }
    print_warnings(warnings_about_files(files));
    return failed ? kExitFailure : flawed || files.has_losses() ? kExitFlawed : kExitSuccess;
}

}  // namespace

const Subcommand kCheck{"check", "Verify every chunk, and exit 3 on damage",
                        "  ereport check night.ecap\n"
                        "  ereport check /var/lib/erecord/\n",
                        run};

}  // namespace ereport
