#include "report/cli/commands.h"
#include "report/cli/report_options.h"
#include "report/pgo/pgo.h"

namespace ereport {
namespace {

int run(CommandLine& line) {
    ReportOptions options(line);
    std::string binary_path;
    options.take_captures();
    line.option("--binary", "ELF", binary_path,
                "The recorded program or shared library to optimize; required");
    options.take_event("Weigh by {description}");
    options.parse();
    if (binary_path.empty()) {
        throw line.usage_error("--binary is required", "ereport pgo --binary ./app -o app.prof");
    }
    LoadOptions load = options.load_options();
    if (!load.with_native) {
        throw line.usage_error("--no-native: a profile for a compiler is of native code",
                               "leave it out");
    }
    std::unique_ptr<ElfFile> binary = open_binary(binary_path);
    OutputFile output = options.open_output();

    // So that --focus and --ignore know its names, wherever it was recorded.
    load.symbols.paths.push_back(binary_path);
    Inputs inputs = options.open_inputs();
    const Profile profile = options.load(inputs, load, {});
    options.check_patterns({&profile});
    const CompilerProfile result = make_compiler_profile(profile, std::move(binary), load.symbols);
    const int status = options.report(profile, output, [&] { output.write(result.text); });
    print_warnings(result.warnings);
    return status;
}

}  // namespace

const Subcommand kPgo{
    "pgo", "Write a sample profile for clang's -fprofile-sample-use",
    "  clang -O2 -gline-tables-only -fdebug-info-for-profiling app.c -o app\n"
    "  erecord -F 4999 -- ./app\n"
    "  ereport pgo --binary app -o app.prof\n"
    "  clang -O2 -gline-tables-only -fprofile-sample-use=app.prof app.c -o app\n"
    "  ereport pgo fleet/ --comm server --binary libshop.so -s debug/ -o shop.prof\n",
    run};

}  // namespace ereport
