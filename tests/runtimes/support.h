#pragma once

#include <map>
#include <ostream>
#include <string>
#include <vector>

#include "tests/support/recording.h"

namespace test {

struct Installation {
    // Fit for a test's name.
    std::string label;
    std::string program;
};

inline std::ostream& operator<<(std::ostream& stream, const Installation& installation) {
    return stream << installation.program;
}

// Debian's, and the supported versions that pyenv or rbenv have. Where ERECORD_TEST_INTERPRETERS
// names a folder of installations, those in it instead. `language` is "python" or "ruby".
std::vector<Installation> find_installations(const std::string& language);

// Samples by their interpreter frames, as "name|file|line;..." from the root.
using Backtraces = std::map<std::string, uint64_t>;

class RuntimeTest : public RecorderTest {
protected:
    // Of profile.ecap. Samples without interpreter frames are under "".
    Backtraces backtraces(const std::string& condition = "1",
                          const std::string& view = "samples") const;
    // Each stack whose leaf is where a printed one has its leaf must be a printed one, and each
    // printed one must have been sampled. Where Ruby prints no classes, they are left out of the
    // comparison, and so is the line of `spin` where a JIT runs that.
    void expect_own_backtraces(const std::string& command) const;
    // Of a run of naps.py or naps.rb: all waits in `nap` have the backtrace that was printed.
    void expect_own_backtrace_in_waits(const std::string& command) const;
    // Of a run of `count` functions by reuse.py or reuse.rb: none has another's name, and nearly
    // all of the long-lived tenth have their own.
    static void expect_own_names(const Recording& recording, int count);
};

class InstallationTest : public RuntimeTest, public ::testing::WithParamInterface<Installation> {
protected:
    void SetUp() override;
    // The interpreter, and a program of tests/runtimes/programs.
    static std::string running(const std::string& program, const std::string& options = "");
    // Of a Ruby: "yjit" or "zjit".
    bool has_jit(const std::string& jit) const;
};

inline const std::string kPrograms = "$SRC/tests/runtimes/programs/";
inline const std::string kOnlyInterpreted = "--no-native";

std::string times(size_t count, const std::string& text);
// For text that is too long to be an expression.
double count_holding(const Recording& recording, const std::string& text);

}  // namespace test

#define FOR_INSTALLATIONS(suite, language)                                                       \
    INSTANTIATE_TEST_SUITE_P(, suite, ::testing::ValuesIn(::test::find_installations(language)), \
                             [](const auto& installation) { return installation.param.label; })
