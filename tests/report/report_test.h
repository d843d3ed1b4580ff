#pragma once

#include <gmock/gmock.h>

#include <string>

#include "tests/support/shell.h"
#include "tests/support/synthetic_capture.h"

namespace test {

// Runs the real ereport on captures whose contents are known exactly.
class ReportTest : public ::testing::Test, protected Sandbox {
protected:
    void save(const SyntheticCapture& capture, const std::string& name = "profile.ecap") const {
        write(name, capture.bytes());
    }
    // What `jq -c FILTER` makes of `ereport info --json`.
    std::string info(const std::string& filter, const std::string& arguments = "") const;
    // The output, with single spaces between words and none around them.
    std::string words(const std::string& script) const;

    // Holds if the script exits so, prints nothing, and has one message with `text` and a hint.
    ::testing::AssertionResult fails(const std::string& script, int status,
                                     const std::string& text) const;

    // Builds a program from tests/report/NAME.c, and describes it as erecord would.
    ecap::Module compile(const std::string& name, const std::string& output,
                         const std::string& flags = "") const;
    // The file offset of a symbol of a module that compile() built.
    uint64_t offset_of(const ecap::Module& module, const std::string& symbol) const;
};

// Two processes, three threads and three seconds, with 100 samples in all.
SyntheticCapture shop();

}  // namespace test
