#include <optional>

#include "report/cli/code_options.h"
#include "report/cli/commands.h"
#include "report/cli/report_options.h"
#include "report/output/page.h"
#include "report/output/page_code.h"

namespace ereport {
namespace {

int run(CommandLine& line) {
    bool with_source = false;
    CodeOptions code_options;
    ReportOptions options(line);
    options.take_captures();
    line.flag("--with-source", with_source, "Put the sampled functions' source into the page");
    code_options.declare(line);
    options.take_event("Open on {description}");
    options.keep_all_events();
    options.always_weigh_by(nullptr);
    options.parse();
    AnnotateOptions wanted = code_options.for_annotator(options.load_options());
    wanted.with_source = with_source || code_options.has_places();
    OutputFile output = options.open_file_output("profile.html");
    Detail detail = Detail::everything();
    detail.time_in_bins = detail.process_root = detail.residents = true;
    const Profile profile = options.load(detail);
    std::optional<PageCode> code;
    if (wanted.with_source || wanted.with_instructions) {
        code.emplace(profile, wanted);
    }
    const int status = options.report(profile, output, [&] {
        write_page(profile, options.event(profile), code ? &*code : nullptr, output);
    });
    // The page tells of them beside the code.
    print_warnings(code ? code->warnings() : std::vector<Warning>());
    return status;
}

}  // namespace

const Subcommand kHtml{"html", "Write one self-contained page: flame graph, table, timeline",
                       "  ereport html night.ecap -o night.html\n"
                       "  ereport html --with-source --asm -o code.html\n"
                       "  ereport html --no-native --comm puma -o rails.html\n",
                       run};

}  // namespace ereport
