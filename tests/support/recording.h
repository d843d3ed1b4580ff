#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "tests/support/shell.h"

namespace test {

// A capture as ereport shows it. Reading one fails the test unless its books balance.
// A pattern is an RE2 expression that is looked for in "process;root;...;leaf".
class Recording {
public:
    // `folded_options` go to `ereport folded`.
    explicit Recording(const Sandbox& sandbox, const std::string& capture = "profile.ecap",
                       const std::string& folded_options = "--no-inline");

    // A value of `info --json`, by JSON pointer: "/stacks/complete". Throws if there is none.
    const std::string& text(const std::string& pointer) const;
    double number(const std::string& pointer) const { return std::stod(text(pointer)); }
    // The pointer to that element of `array` whose `key` is `value`.
    std::string element(const std::string& array, const std::string& key,
                        const std::string& value) const;
    double samples() const { return number("/samples"); }
    double lost() const { return number("/lost/total"); }

    // Samples by stack.
    const std::map<std::string, uint64_t>& stacks() const { return stacks_; }
    std::map<std::string, uint64_t> stacks(const std::string& pattern) const;
    double count(const std::string& pattern) const;
    // Holds if at least `at_least` samples match `selection`, and all of them match `expected`.
    ::testing::AssertionResult all(const std::string& selection, const std::string& expected,
                                   double at_least) const;
    // The hottest stacks that match, for a failure's message.
    std::string show(const std::string& pattern = "") const;

private:
    void check_books() const;

    std::map<std::string, std::string> info_;
    std::map<std::string, uint64_t> stacks_;
};

// Matches from the start of a line to main, with or without libc's debug symbols.
inline const std::string kToMain = "^[^;]+;_start;[^;]*libc[^;]*;[^;]*libc[^;]*;main;";
// Matches the end of a frame's name.
inline const std::string kEnd = "(;|$)";
// Matches a sample in the function that the workloads spin in, or below it.
inline const std::string kInSpin = ";spin" + kEnd;

// For tests that run erecord. Their scripts have the workloads on PATH and the functions of
// prelude.sh, and leave no job behind.
class RecorderTest : public ::testing::Test {
protected:
    void SetUp() override;

    Outcome run(const std::string& script) const;
    std::string must(const std::string& script) const;
    // Runs a script that must succeed and write profile.ecap.
    Recording record(const std::string& script,
                     const std::string& folded_options = "--no-inline") const;
    // The samples due at `hz` for the CPU time that `launch timed cpu` noted.
    double samples_due(int hz) const { return std::stod(sandbox_.read("cpu")) * hz; }

    Sandbox sandbox_;
};

// The same under each value of --unwind, which is the parameter.
class UnwindModeTest : public RecorderTest, public ::testing::WithParamInterface<std::string> {
protected:
    // "erecord" with its mode and a rate of 999 Hz, and a space.
    static std::string erecord() { return "erecord -F 999 --unwind " + GetParam() + " "; }
};

}  // namespace test

// Runs a suite once for each of these strings, which also end the names of its tests.
#define FOR_EACH(suite, ...)                                          \
    INSTANTIATE_TEST_SUITE_P(, suite, ::testing::Values(__VA_ARGS__), \
                             [](const auto& mode) { return mode.param; })
