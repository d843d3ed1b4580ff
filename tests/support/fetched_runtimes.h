#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace test {

// Where scripts/fetch-runtimes.sh puts them, unless $ERECORD_TEST_RUNTIMES names another folder.
std::filesystem::path runtimes_folder();

// Those in $ERECORD_TEST_RUNTIMES whose names start so, fit for a test's name: "dotnet_8".
std::vector<std::string> chosen_runtimes(std::string_view prefix);
std::filesystem::path folder_of_runtime(std::string name);

}  // namespace test
