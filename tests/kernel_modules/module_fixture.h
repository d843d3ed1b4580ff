#pragma once

#include <gmock/gmock.h>

#include <cstdint>
#include <string>
#include <vector>

#include "tests/support/shell.h"

namespace test {

// Builds disk.ko as the kernel builds its modules, and makes captures of it.
class ModuleTest : public ::testing::Test {
protected:
    // Without a symbol, the offset is from the start of .text, and the frame has no name.
    struct Place {
        std::string symbol;
        uint64_t offset = 0;
    };

    void build(const std::string& compiler = "gcc -g", int build_number = 1) const;
    // Writes profile.ecap, with one sample at each place. Each has its process: p1000, p1001...
    void capture(const std::vector<Place>& places) const;
    // What `ereport folded --by line ARGUMENTS` shows for each place. It must give no warning.
    std::vector<std::string> stacks(const std::string& arguments) const;
    // Each fourth byte of each of these functions.
    std::vector<Place> places_in(const std::vector<std::string>& functions) const;
    // In the form of `stacks`: what llvm-symbolizer says once a linker has relocated the module.
    std::vector<std::string> linked_stacks(const std::vector<Place>& places) const;
    // Within its section.
    uint64_t value_of(const std::string& symbol, const std::string& file = "disk.ko") const;

    Sandbox sandbox_;
};

}  // namespace test
