#pragma once

#include <cstdlib>
#include <filesystem>

#include "tests/support/shell.h"

namespace test {

// `./dev test-kernels` names the cases that a guest has recorded.
inline std::filesystem::path cases_folder() {
    const char* of_guest = std::getenv("ERECORD_TEST_CASES");
    return of_guest ? of_guest : build_dir() / "cases";
}

}  // namespace test
