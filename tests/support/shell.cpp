#include "tests/support/shell.h"

#include <fmt/format.h>
#include <re2/re2.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <stdexcept>

namespace test {
namespace {

// Under pipefail, whether the writer finishes or dies of SIGPIPE would decide the test.
void refuse_early_readers(const std::string& script) {
    static const RE2 early_reader(
        R"([^|]\|&?\s*(head\b|grep\s+(?:-\S+\s+)*(?:-\w*[qm]|--quiet|--max-count)))");
    std::string reader;
    if (RE2::PartialMatch(script, early_reader, &reader)) {
        throw std::invalid_argument(fmt::format(
            "'{}' may close its pipe on the writer: read a file or $(...) instead, in:\n{}", reader,
            script));
    }
}

}  // namespace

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
    write(".script",
          fmt::format("export SRC='{0}' BUILD='{1}' PATH='{1}/bin':\"$PATH\"\n"
                      "export DEBUGINFOD_URLS= XDG_CACHE_HOME=\"$PWD/.cache\" "
                      "XDG_DATA_HOME=\"$PWD/.data\" PERF_BUILDID_DIR=\"$PWD/.debug\"\n{2}\n",
                      source_dir().string(), build_dir().string(), script));
    const std::string command =
        fmt::format("cd '{}' && exec bash .script </dev/null >.stdout 2>.stderr", root_.string());
    const int status = std::system(command.c_str());
    return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), read(".stdout"),
            read(".stderr")};
}

std::string Sandbox::must(const std::string& script) const {
    refuse_early_readers(script);
    write(".failed", "");
    Outcome outcome = run(fmt::format(R"(set -Eeo pipefail
        trap 'echo "status ${{PIPESTATUS[*]}}: $BASH_COMMAND" >>"{}"' ERR
        {})",
                                      path(".failed").string(), script));
    if (outcome.status != 0) {
        std::ostringstream message;
        message << script << "\nfailed commands:\n" << read(".failed") << outcome;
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

std::vector<std::string> split(std::string_view text, char separator) {
    std::vector<std::string> pieces;
    while (!text.empty()) {
        pieces.emplace_back(text.substr(0, text.find(separator)));
        text.remove_prefix(std::min(pieces.back().size() + 1, text.size()));
    }
    return pieces;
}

bool in_ci() {
    const char* value = std::getenv("CI");
    return value && std::string_view(value) == "true";
}

}  // namespace test
