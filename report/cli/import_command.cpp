#include <fmt/format.h>

#include <fmt/ranges.h>

#include "format/base/units.h"
#include "format/capture/capture_reader.h"
#include "report/base/exit_status.h"
#include "report/cli/capture_output.h"
#include "report/cli/commands.h"
#include "report/cli/progress.h"
#include "report/cli/report_options.h"
#include "report/import/importer.h"
#include "report/profile/overview.h"
#include "report/profile/profile_warnings.h"

namespace ereport {
namespace {

uint64_t copy(ecap::Input input, OutputFile& output) {
    for (std::string_view block; !(block = input.peek(1)).empty(); input.skip(block.size())) {
        output.write(block);
    }
    return input.offset();
}

// Such as "4,001 samples of cpu, 12 of page-faults (3 lost)".
std::string describe_samples(const ecap::CaptureSummary& capture) {
    std::vector<std::string> parts;
    const auto add = [&](std::string_view event, uint64_t samples, const auto& losses) {
        uint64_t lost = 0;
        for (const auto& [reason, loss] : losses) {
            lost += loss.samples;
        }
        parts.push_back(
            fmt::format("{} of {}{}", count_of(samples, "sample"), event,
                        lost ? fmt::format(" ({} lost)", ecap::format_count(lost)) : ""));
    };
    if (was_recorded(capture.origin, kDefaultEvent)) {
        add(kDefaultEvent.name, capture.sample_totals.samples, capture.sample_totals.lost);
    }
    for (const auto& [event, books] : capture.event_books) {
        if (capture.origin.find_counter(event)) {
            add(event, books.samples, books.lost);
        }
    }
    return fmt::format("{}", fmt::join(parts, ", "));
}

int run(CommandLine& line) {
    std::vector<std::string> paths;
    std::string output_path;
    SymbolOptions symbols;
    bool strict = false;
    line.positional("PERF.DATA", paths, "What perf wrote; default perf.data; - is standard input");
    line.option("-o,--output", "FILE", output_path, "Default standard output");
    line.option("-s,--symbols", "PATH", symbols.paths,
                "A file, tree or archive with the programs that ran; repeatable");
    line.flag("--strict", strict, "Exit 3 for a file that is damaged or was not finished");
    line.parse();
    if (paths.size() > 1) {
        throw line.usage_error("import takes one file",
                               "import each, or name them all to a report");
    }
    const std::string path = paths.empty() ? "perf.data" : paths.front();
    OutputFile output(output_path, kCaptureMode);
    if (output.is_terminal()) {
        throw line.usage_error("a capture is not for a terminal", "name a file: -o profile.ecap");
    }

    CaptureFiles files({path});
    std::optional<ecap::Input> input = [&] {
        Progress progress("importing " + path);
        symbols.on_progress = [&](std::string_view activity) { progress.set(activity); };
        files.use_symbols(symbols);
        return files.has_folder() ? std::nullopt : files.open(0);
    }();
    if (!input || !files.is_imported(0)) {
        throw ecap::Error(fmt::format("{} is not a perf.data", input ? input->name() : path),
                          "`perf record` writes one; every report takes a capture as it is");
    }
    const std::vector<ecap::CaptureSummary> captures =
        ecap::read_capture(*input, [](const ecap::Segment&) {});
    const uint64_t bytes = copy(files.open_joined(path), output);
    output.commit();

    print_warnings(paths_of_no_use_to_import(symbols.paths));
    print_warnings(warnings_about_import(captures.front()));
    ecap::print_message(
        "ereport", fmt::format("wrote {} ({}), with {}", output.name(), ecap::format_size(bytes),
                               describe_samples(captures.front())));
    return strict && !captures.front().intact() ? kExitFlawed : kExitSuccess;
}

}  // namespace

const Subcommand kImport{"import", "Make a small capture of a perf.data, without its stack bytes",
                         "  ereport import perf.data -o profile.ecap\n"
                         "  ereport import from-the-server.data -s build/ -o server.ecap\n"
                         "  perf record -g -o - -- make | ereport import - -o make.ecap\n",
                         run};

}  // namespace ereport
