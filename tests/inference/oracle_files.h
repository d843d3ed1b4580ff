#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "tests/support/fetched_runtimes.h"

namespace test {

// Those that scripts/unpack-oracles.sh has put in place, for "amd64" or "arm64".
inline std::vector<std::string> oracle_files(const std::string& arch) {
    std::vector<std::string> paths;
    std::error_code ignored;
    for (const auto& entry :
         std::filesystem::directory_iterator(folder_of_runtime("oracles-" + arch), ignored)) {
        paths.push_back(entry.path());
    }
    return paths;
}

inline constexpr size_t kOracleFiles = 5;

}  // namespace test
