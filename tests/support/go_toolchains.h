#pragma once

#include <filesystem>
#include <string>

#include "tests/support/shell.h"

namespace test {

// Holds VERSION/go for each toolchain that scripts/fetch-go-toolchains.sh has brought.
std::filesystem::path fetched_go_folder();
std::filesystem::path recent_go();

// The start of a command. It keeps Go's build cache from one test to the next.
std::string go_build(const std::filesystem::path& root);

}  // namespace test

#define REQUIRE_RECENT_GO()                               \
    REQUIRE(std::filesystem::exists(::test::recent_go()), \
            "a recent Go: scripts/fetch-go-toolchains.sh 1.26")
