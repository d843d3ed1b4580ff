#pragma once

#include <gmock/gmock.h>

#include <cstdint>
#include <string>

#include "tests/support/shell.h"
#include "tests/support/synthetic_capture.h"

namespace test {

// As erecord would describe the file.
ecap::Module module_of(const std::string& path);

// Annotates programs/hot.c, with samples at known instructions.
class Annotate : public ::testing::Test, protected Sandbox {
protected:
    void SetUp() override;

    // Builds src/hot.c into `hot`, and writes profile.ecap. Of its 100 samples, `work` has 50 in
    // the inlined division, 10 on the line that calls it, 30 under the direct call and 10 under the
    // other.
    void prepare(const std::string& compiler = "clang");
    // The file offset of the first instruction of a function that matches a regular expression.
    uint64_t offset_of(const std::string& function, const std::string& instruction) const;

    // What `jq -c FILTER` makes of `ereport annotate ARGUMENTS --json`.
    std::string json(const std::string& arguments, const std::string& filter) const;
    // The output, with single spaces between words and none around them.
    std::string words(const std::string& script) const;

    ecap::Module module_;
};

}  // namespace test
