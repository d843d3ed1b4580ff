#include "report/cli/commands.h"
#include "report/cli/report_options.h"
#include "report/output/sqlite.h"

namespace ereport {
namespace {

int run(CommandLine& line) {
    ReportOptions options(line);
    options.take_captures();
    options.keep_all_events();
    options.always_weigh_by(&kDefaultEvent);
    options.parse();
    OutputFile output = options.open_file_output("profile.db");
    Detail detail = Detail::everything();
    detail.cpu = detail.age = detail.residents = true;
    const Profile profile = options.load(detail);
    return options.report(profile, output, [&] { write_sqlite(profile, output); });
}

}  // namespace

const Subcommand kSqlite{
    "sqlite", "Write an SQLite database",
    "  ereport sqlite night.ecap -o night.db\n"
    "  sqlite3 night.db 'SELECT * FROM function_totals ORDER BY self DESC LIMIT 10'\n",
    run};

}  // namespace ereport
