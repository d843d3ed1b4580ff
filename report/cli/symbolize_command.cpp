#include "report/base/exit_status.h"
#include "report/cli/commands.h"
#include "report/cli/report_options.h"
#include "report/output/address_printer.h"

namespace ereport {
namespace {

int run(CommandLine& line) {
    AddressQuery query;
    line.positional("ADDRESS", query.addresses,
                    "Link-time, in hexadecimal; default one per line on standard input");
    line.option("-e,--exe", "ELF", query.file, "The binary or its debug file; required");
    line.option("-s,--symbols", "PATH", query.symbols.paths,
                "A file, tree or archive to search by build-id; repeatable");
    line.flag("--json", query.json, "One JSON object per address");
    line.flag("--no-inline", query.no_inline, "Physical frames only");
    line.parse();
    if (query.file.empty()) {
        throw line.usage_error("-e is required", "ereport symbolize -e ./app 0x1149");
    }
    OutputFile output("-");
    print_warnings(print_addresses(query, [&](std::string_view text) {
        output.write(text);
        output.commit();
    }));
    return kExitSuccess;
}

}  // namespace

const Subcommand kSymbolize{"symbolize", "Name addresses of an ELF file, as addr2line does",
                            "  ereport symbolize -e ./app 0x1149 0x1160\n"
                            "  ereport symbolize -e ./app -s debug/ --json < addresses.txt\n",
                            run};

}  // namespace ereport
