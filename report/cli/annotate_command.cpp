#include <fmt/format.h>

#include <filesystem>

#include "format/base/text.h"
#include "report/annotate/function_choice.h"
#include "report/annotate/source_warnings.h"
#include "report/cli/code_options.h"
#include "report/cli/commands.h"
#include "report/cli/report_options.h"
#include "report/output/annotation.h"
#include "report/profile/profile_warnings.h"

namespace ereport {
namespace {

void check_function(const CommandLine& line, const std::string& name) {
    std::error_code ignored;
    const bool is_capture = (name.ends_with(".ecap") || name.ends_with(".data")) &&
                            std::filesystem::exists(name, ignored);
    if (name.empty() || is_capture) {
        throw line.usage_error("a function's name must come first",
                               "ereport annotate FUNCTION [CAPTURE...]; `ereport top` lists them");
    }
}

std::vector<WeighedAnnotation> annotate(const Profile& profile, Annotator& annotator,
                                        const std::string& name, const std::string& place) {
    const std::vector<SelfAndTotal> totals = sum_by_group(profile, annotator.functions());
    std::vector<uint32_t> groups;
    try {
        groups = choose_functions(profile, annotator.functions(), totals, name, place);
    } catch (const ecap::Error&) {
        // Missing symbols may be why the name is unknown.
        print_warnings(warnings_about(profile));
        throw;
    }
    std::vector<WeighedAnnotation> annotations;
    annotations.reserve(groups.size());
    for (const uint32_t group : groups) {
        annotations.emplace_back(profile, annotator.annotate(group), totals[group]);
    }
    return annotations;
}

int run(CommandLine& line) {
    std::string name, place;
    bool in_full = false;
    CodeOptions code;
    ReportOptions options(line);
    line.positional("FUNCTION", name, "As reports name it, or without its scope, or its symbol");
    options.take_captures();
    code.declare(line);
    line.option("--module", "NAME", place, "Only the function in this binary or script");
    line.flag("--full", in_full, "On a terminal, also long runs of rows without samples");
    options.take_json();
    options.take_event("Weigh by {steps} instead of by samples");
    options.parse();
    name = ecap::printable(ecap::trimmed(name));
    check_function(line, name);
    AnnotateOptions wanted = code.for_annotator(options.load_options());
    wanted.with_instructions_for_want_of_lines = true;

    OutputFile output = options.open_output();
    Profile profile = options.load({});
    Annotator annotator(profile, wanted);
    const std::vector<WeighedAnnotation> annotations = annotate(profile, annotator, name, place);
    SourceWarnings warnings;
    for (const WeighedAnnotation& weighed : annotations) {
        warnings.add(weighed.annotation.warnings);
        warnings.add(weighed.annotation.files());
    }
    warnings.add(annotator.warnings());
    warnings.append_to(profile.request_warnings);
    return options.report(profile, output, [&] {
        options.wants_json()
            ? write_annotations_json(profile, annotator.functions(), annotations, output)
            : write_annotations(profile, annotator.functions(), annotations, in_full, output);
    });
}

}  // namespace

const Subcommand kAnnotate{"annotate",
                           "Show a function's source and instructions, with their shares",
                           "  ereport annotate parse\n"
                           "  ereport annotate Cart::total night.ecap --asm\n"
                           "  ereport annotate parse perf.data --source ~/src/app\n"
                           "  ereport annotate parse --source-map /build/app=$HOME/app -e alloc\n",
                           run};

}  // namespace ereport
