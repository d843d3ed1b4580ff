#include "tests/perl/perl_support.h"

#include <algorithm>

#include "tests/support/fetched_runtimes.h"

namespace test {

std::vector<Installation> find_perls() {
    std::vector<Installation> found{{"debian", "/usr/bin/perl"}};
    for (std::string name : chosen_runtimes("perl-")) {
        const std::string program = folder_of_runtime(name) / "bin/perl";
        std::ranges::replace(name, '.', '_');
        found.push_back({name, program});
    }
    return found;
}

std::vector<ShownFrame> frames_of(const std::string& backtrace) {
    std::vector<ShownFrame> frames;
    for (const std::string& frame : split(backtrace, ';')) {
        const std::vector<std::string> fields = split(frame, '|');
        frames.push_back({fields.at(0), fields.at(1), std::stoi(fields.at(2))});
    }
    return frames;
}

std::string build_host(const std::string& program) {
    return "cc -O2 -I$SRC -o host " + kPerlPrograms + program + " -pthread -lperl\n";
}

std::string PerlTest::perl(const std::string& program) {
    return GetParam().program + " " + kPerlPrograms + program;
}

}  // namespace test
