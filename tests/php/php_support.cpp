#include "tests/php/php_support.h"

#include <fmt/format.h>

#include "tests/support/fetched_runtimes.h"

namespace test {

std::string debian_php_version() {
    std::error_code error;
    const std::string name = std::filesystem::canonical("/usr/bin/php.default", error).filename();
    return error ? "" : name.substr(std::size("php") - 1);
}

std::string PhpSetup::label() const {
    constexpr const char* kModes[] = {"plain", "opcache", "tracing_jit", "function_jit"};
    std::string label = installation + "_" + kModes[mode];
    std::erase(label, '.');
    return label;
}

std::string PhpSetup::program(const std::string& name) const {
    return installation == "debian" ? kDebianPhp
                                    : (folder_of_runtime(installation) / "bin" / name).string();
}

std::string PhpSetup::options() const {
    const std::string options = fmt::format(
        " -d opcache.enable={0:d} -d opcache.enable_cli={0:d} -d opcache.file_update_protection=0",
        mode != kPlain);
    return !has_jit() ? options
                      : fmt::format(
                            "{} -d opcache.jit_buffer_size=16M -d opcache.jit={} "
                            "-d opcache.jit_hot_func=1 -d opcache.jit_hot_loop=1",
                            options, mode == kTracingJit ? "tracing" : "function");
}

std::vector<PhpSetup> php_setups(const std::vector<PhpSetup::Mode>& modes) {
    std::vector<std::string> installations = chosen_runtimes("php-");
    installations.emplace_back("debian");
    std::vector<PhpSetup> setups;
    for (const std::string& installation : installations) {
        for (const PhpSetup::Mode mode : modes) {
            if (const PhpSetup setup{installation, mode};
                !setup.has_jit() || setup.is_at_least("php_8.0")) {
                setups.push_back(setup);
            }
        }
    }
    return setups;
}

void PhpTest::SetUp() {
    RecorderTest::SetUp();
    REQUIRE(!debian_php_version().empty(), "php-cli");
}

std::map<std::string, uint64_t> PhpTest::backtraces() const {
    sandbox_.write("backtraces.sql", R"(
        WITH places AS (
            SELECT stack_id, function || '|' || ifnull(file, '') || '|' || ifnull(line, 0) AS place
            FROM stack_frames WHERE kind = 'interpreted' ORDER BY stack_id, depth DESC),
        chains AS (SELECT stack_id, group_concat(place, ';') AS chain FROM places GROUP BY stack_id)
        SELECT sum(count) || ' ' || chain FROM samples JOIN chains USING (stack_id) GROUP BY chain)");
    std::map<std::string, uint64_t> backtraces;
    for (const std::string& row :
         split(must("ereport sqlite -o profile.db && sqlite3 profile.db <backtraces.sql"), '\n')) {
        backtraces[row.substr(row.find(' ') + 1)] = std::stoull(row);
    }
    return backtraces;
}

double PhpTest::count_whole_and_named(const Recording& recording) {
    return recording.samples() - recording.count(R"(\[(incomplete|truncated|unknown|jit:))");
}

std::string PhpSetupTest::running(const std::string& program) const {
    const PhpSetup& setup = GetParam();
    std::string command = setup.program() + " -n" + setup.options();
    // From 8.5 on it is built in.
    if (setup.mode != PhpSetup::kPlain && must(command + " -m").find("OPcache") == command.npos) {
        command += " -d zend_extension=opcache";
    }
    return command + " " + kPhpPrograms + program;
}

}  // namespace test
