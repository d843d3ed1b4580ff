#include <fmt/format.h>

#include <charconv>
#include <chrono>

#include "format/base/text.h"
#include "format/base/units.h"
#include "report/base/exit_status.h"
#include "report/cli/actions.h"
#include "report/cli/commands.h"
#include "report/cli/report_options.h"
#include "report/output/json_writer.h"
#include "report/output/text_table.h"
#include "report/profile/overview.h"
#include "report/profile/profile_warnings.h"
#include "report/symbols/store_import.h"

namespace ereport {
namespace {

constexpr std::string_view kDefaultUnusedDays = "90";

int add(CommandLine& line) {
    std::vector<std::string> paths;
    line.positional("PATH", paths, "Binaries, debug files, or folders or archives that hold them");
    line.parse();
    if (paths.empty()) {
        throw line.usage_error("name the files, folders or archives to add",
                               "ereport symbols add build/");
    }
    OutputFile output("-");
    print_warnings(import_files(paths, SymbolStore(), [&](const ImportedFile& file) {
        output.write(fmt::format("{} {} {}\n", file.is_new ? "added" : "known", file.key,
                                 ecap::printable(file.path)));
        output.commit();
    }));
    return kExitSuccess;
}

int64_t days_unused(const StoredBuild& build) {
    const auto unused = std::filesystem::file_time_type::clock::now() - build.last_used;
    return std::max<int64_t>(0, std::chrono::floor<std::chrono::days>(unused).count());
}

void print_builds(const std::vector<StoredBuild>& builds) {
    TextTable table(
        {{"build-id"}, {"symbols"}, {"size", true}, {"days unused", true}, {"added from"}});
    for (const StoredBuild& build : builds) {
        table.add({{ecap::printable(build.key)},
                   {to_string(best_source_in(build))},
                   {ecap::format_size(build.bytes)},
                   {std::to_string(days_unused(build))},
                   {ecap::printable(build.origin)}});
    }
    OutputFile output("-");
    if (!builds.empty()) {
        table.write(output, Screen::of(output.fd()));
    }
    output.commit();
}

std::string describe_builds(const std::vector<StoredBuild>& builds) {
    uint64_t bytes = 0;
    for (const StoredBuild& build : builds) {
        bytes += build.bytes;
    }
    return fmt::format("{} ({})", count_of(builds.size(), "build"), ecap::format_size(bytes));
}

// One object, whose member `key` has an object for each row.
template <typename Row, typename Write>
void write_json(OutputFile& output, const char* key, const std::vector<Row>& rows, Write write) {
    JsonWriter json(kJsonIndented, [&](std::string_view text) { output.write(text); });
    json.object({}, [&] {
        json.array(std::string_view(key), [&] {
            for (const Row& row : rows) {
                json.object({}, [&] { write(row, json); });
            }
        });
    });
    json.end_line();
    json.flush();
}

void print_builds_as_json(const std::vector<StoredBuild>& builds) {
    OutputFile output("-");
    write_json(output, "builds", builds, [](const StoredBuild& build, JsonWriter& json) {
        json.put("id", ecap::printable(build.key));
        json.put("symbols", to_string(best_source_in(build)));
        json.put("bytes", build.bytes);
        json.put("days_unused", days_unused(build));
        json.put("added_from", ecap::printable(build.origin));
    });
    output.commit();
}

int list(CommandLine& line) {
    bool as_json = false;
    line.flag("--json", as_json, "For scripts");
    line.parse();
    const SymbolStore store;
    const std::vector<StoredBuild> builds = store.list();
    (as_json ? print_builds_as_json : print_builds)(builds);
    ecap::print_message("ereport",
                        fmt::format("{} in {}", describe_builds(builds), store.root().string()),
                        builds.empty() ? "`ereport symbols add PATH` fills the store" : "");
    return kExitSuccess;
}

void write_modules(const Profile& profile, const std::vector<SampledModule>& modules,
                   OutputFile& output) {
    TextTable table({{"self", true}, {"total", true}, {"symbols"}, {"build-id"}, {"module"}});
    for (const auto& [module, totals, unnamed] : modules) {
        const ecap::ElfIdentity& identity = module->recorded.identity;
        table.add({{std::to_string(totals.self.count)},
                   {std::to_string(totals.total.count)},
                   {to_string(module->symbols)},
                   {identity.empty() ? "-" : store_key(identity)},
                   {profile.texts[module->path]}});
    }
    if (!modules.empty()) {
        // With no width, since a shortened build-id is of no use.
        table.write(output, {.has_colour = Screen::of(output.fd()).has_colour});
    }
}

void write_modules_as_json(const Profile& profile, const std::vector<SampledModule>& modules,
                           OutputFile& output) {
    write_json(output, "modules", modules, [&](const SampledModule& sampled, JsonWriter& json) {
        const MergedModule& module = *sampled.module;
        const ecap::ElfIdentity& identity = module.recorded.identity;
        json.put("path", profile.texts[module.path]);
        json.put("id", identity.empty() ? "" : store_key(identity));
        json.put("build_id", ecap::to_hex(identity.build_id));
        json.put("samples", sampled.totals.self.count);
        json.put("samples_on_stack", sampled.totals.total.count);
        json.put("symbols", to_string(module.symbols));
        json.put("fix", ecap::printable(module.fix));
    });
}

int missing(CommandLine& line) {
    bool as_json = false;
    ReportOptions options(line);
    options.take_captures();
    line.flag("--json", as_json, "For scripts");
    options.keep_all_events();
    options.parse();
    OutputFile output = options.open_output();
    const Profile profile = options.load({});
    std::vector<Warning> notes = warnings_about_input(profile);
    std::vector<SampledModule> lacking;
    for (const SampledModule& sampled : sampled_modules(profile)) {
        const MergedModule& module = *sampled.module;
        notes.insert(notes.end(), module.warnings.begin(), module.warnings.end());
        if (module.has_names() && !sampled.lacks_many_names(profile)) {
            continue;
        }
        const std::string& path = profile.texts[module.path];
        notes.push_back({module.has_names() ? "only some symbols for " + path
                                            : describe_lack(module.symbols, path),
                         module.fix});
        lacking.push_back(sampled);
    }
    if (lacking.empty()) {
        notes.push_back({"every sampled module has symbols"});
    }
    write_output(output, [&] {
        (as_json ? write_modules_as_json : write_modules)(profile, lacking, output);
    });
    print_warnings(notes);
    return options.exit_status(profile);
}

int64_t parse_days(std::string_view text, const CommandLine& line) {
    uint32_t days = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), days);
    if (error != std::errc() || end != text.end()) {
        throw line.usage_error(fmt::format("--unused-days: '{}' is not a whole number", text),
                               "write --unused-days 30");
    }
    return days;
}

uint64_t parse_most_bytes(const std::string& text, const CommandLine& line) {
    try {
        return text.empty() ? UINT64_MAX : ecap::parse_size(text, "--max-size");
    } catch (const ecap::Error& error) {
        throw line.usage_error(error.what(), error.hint());
    }
}

int prune(CommandLine& line) {
    std::string days;
    std::string size;
    bool all = false;
    bool dry_run = false;
    bool as_json = false;
    line.option("--unused-days", "N", days, "Remove builds unused for so long; the default is 90");
    line.option("--max-size", "SIZE", size, "Remove the longest unused until the rest fit");
    line.flag("--all", all, "Remove every build");
    line.flag("--dry-run", dry_run, "Only list what would go");
    line.flag("--json", as_json, "For scripts");
    line.parse();
    const uint64_t most_bytes = parse_most_bytes(size, line);
    const int64_t too_old = days.empty() && !size.empty()
                                ? INT64_MAX
                                : parse_days(days.empty() ? kDefaultUnusedDays : days, line);
    const SymbolStore store;
    std::vector<StoredBuild> kept;
    std::vector<StoredBuild> removed;
    uint64_t bytes = 0;
    for (StoredBuild& build : store.list()) {
        bytes += build.bytes;
        const bool goes = all || bytes > most_bytes || days_unused(build) >= too_old;
        (goes ? removed : kept).push_back(std::move(build));
    }
    (as_json ? print_builds_as_json : print_builds)(removed);
    for (size_t i = 0; i < removed.size() && !dry_run; ++i) {
        store.remove(removed[i]);
    }
    ecap::print_message("ereport",
                        fmt::format("{} {}, leaving {}", dry_run ? "would remove" : "removed",
                                    describe_builds(removed), describe_builds(kept)));
    return kExitSuccess;
}

const Subcommand kActions[] = {
    {"symbols add", "Copy binaries and debug files into the store, where every report finds them",
     "  ereport symbols add build/ libfoo.so.debug app-dbgsym.deb\n", add},
    {"symbols list", "List the builds in the store", "  ereport symbols list\n", list},
    {"symbols missing", "List the sampled modules that have no symbols",
     "  ereport symbols missing night.ecap\n", missing},
    {"symbols prune", "Remove builds from the store",
     "  ereport symbols prune\n  ereport symbols prune --max-size 5G --dry-run\n", prune},
};

int run(CommandLine& line) {
    return run_action(line, kActions,
                      "ereport symbols add PATH... | list | missing CAPTURE | prune");
}

}  // namespace

const Subcommand kSymbols{
    "symbols", "Keep debug files in a local store, and see which a capture lacks",
    "  ereport symbols add build/           keep these for all later reports\n"
    "  ereport symbols missing night.ecap   the build-ids to ask for\n"
    "  ereport symbols list\n"
    "  ereport symbols prune                drop what was unused for 90 days\n",
    run};

}  // namespace ereport
