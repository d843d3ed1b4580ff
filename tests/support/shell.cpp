#include "tests/support/shell.h"

#include <fmt/core.h>
#include <sys/wait.h>

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>

namespace test {

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome) {
    return stream << "status " << outcome.status << "\nstdout:\n"
                  << outcome.out.substr(0, 4000) << "\nstderr:\n"
                  << outcome.err.substr(0, 4000);
}

Sandbox::Sandbox() {
    std::string pattern = std::filesystem::temp_directory_path() / "erecord-test-XXXXXX";
    if (!::mkdtemp(pattern.data())) {
        throw std::runtime_error("cannot create " + pattern);
    }
    root_ = pattern;
}

Sandbox::~Sandbox() {
    std::error_code ignored;
    std::filesystem::remove_all(root_, ignored);
}

Outcome Sandbox::run(const std::string& script) const {
    write(".script", fmt::format("export SRC='{0}' BUILD='{1}' PATH='{1}/bin':\"$PATH\"\n"
                                 "export DEBUGINFOD_URLS= XDG_CACHE_HOME=\"$PWD/.cache\" "
                                 "XDG_DATA_HOME=\"$PWD/.data\"\n{2}\n",
                                 source_dir().string(), build_dir().string(), script));
    const std::string command =
        fmt::format("cd '{}' && exec bash .script </dev/null >.stdout 2>.stderr", root_.string());
    const int status = std::system(command.c_str());
    return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), read(".stdout"),
            read(".stderr")};
}

std::string Sandbox::must(const std::string& script) const {
    Outcome outcome = run("set -eo pipefail\n" + script);
    if (outcome.status != 0) {
        std::ostringstream message;
        message << script << '\n' << outcome;
        throw std::runtime_error(message.str());
    }
    return std::move(outcome.out);
}

std::string Sandbox::read(std::string_view name) const {
    const std::ifstream file(path(name), std::ios::binary);
    if (!file) {
        throw std::runtime_error("cannot read " + path(name).string());
    }
    std::ostringstream contents;
    contents << file.rdbuf();
    return contents.str();
}

void Sandbox::write(std::string_view name, std::string_view contents) const {
    std::ofstream(path(name), std::ios::binary) << contents;
}

std::filesystem::path source_dir() {
    return SOURCE_DIR;
}

std::filesystem::path build_dir() {
    return BUILD_DIR;
}

bool has_program(const std::string& name) {
    return std::system(fmt::format("command -v '{}' >/dev/null", name).c_str()) == 0;
}

bool in_ci() {
    const char* value = std::getenv("CI");
    return value && std::string_view(value) == "true";
}

}  // namespace test
