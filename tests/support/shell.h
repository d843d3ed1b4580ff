#pragma once

#include <filesystem>
#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

namespace test {

struct Outcome {
    int status = 0;  // 128 + N after signal N
    std::string out;
    std::string err;
};

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome);

// A scratch folder that commands run in, removed with its owner. In it, the programs under test
// come first on PATH, debuginfod is off, and the XDG folders are private.
class Sandbox {
public:
    Sandbox();
    Sandbox(const Sandbox&) = delete;
    Sandbox& operator=(const Sandbox&) = delete;
    ~Sandbox();

    // Runs a bash script. $SRC is the checkout and $BUILD the build folder.
    Outcome run(const std::string& script) const;
    // Returns standard output, and throws unless every command succeeds, also those of a pipeline.
    // It refuses a pipe into `head` or `grep -q`, which would fail now and then.
    std::string must(const std::string& script) const;

    std::filesystem::path path(std::string_view name = {}) const { return root_ / name; }
    std::string read(std::string_view name) const;
    void write(std::string_view name, std::string_view contents) const;

private:
    std::filesystem::path root_;
};

std::filesystem::path source_dir();
std::filesystem::path build_dir();
bool has_program(const std::string& name);
bool in_ci();
// Without an empty last piece.
std::vector<std::string> split(std::string_view text, char separator);

}  // namespace test

// Skips the test, loudly, for want of a privilege or tool. Under CI=true it fails instead.
#define REQUIRE(condition, what)                     \
    if (!(condition)) {                              \
        if (::test::in_ci()) {                       \
            FAIL() << "CI requires " << (what);      \
        }                                            \
        GTEST_SKIP() << "SKIPPED: needs " << (what); \
    }
