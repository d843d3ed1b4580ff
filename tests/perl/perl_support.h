#pragma once

#include <string>
#include <vector>

#include "tests/runtimes/support.h"

namespace test {

inline const std::string kPerlPrograms = "$SRC/tests/perl/programs/";

// Debian's, and each perl-* in $ERECORD_TEST_RUNTIMES.
std::vector<Installation> find_perls();

struct ShownFrame {
    std::string name;
    std::string file;
    int line = 0;
};

// Of a key of `Backtraces`, from the root.
std::vector<ShownFrame> frames_of(const std::string& backtrace);

// A command that builds a C program of tests/perl/programs with Debian's libperl, as `host`.
std::string build_host(const std::string& program);

class PerlTest : public InstallationTest {
protected:
    // The interpreter, and a program of tests/perl/programs.
    static std::string perl(const std::string& program);
};

}  // namespace test

#define FOR_PERLS(suite)                                                         \
    INSTANTIATE_TEST_SUITE_P(, suite, ::testing::ValuesIn(::test::find_perls()), \
                             [](const auto& perl) { return perl.param.label; })
