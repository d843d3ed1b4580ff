#include "tests/support/fetched_runtimes.h"

#include <algorithm>
#include <cstdlib>

#include "tests/support/go_toolchains.h"

namespace test {

std::filesystem::path runtimes_folder() {
    const char* chosen = std::getenv("ERECORD_TEST_RUNTIMES");
    return chosen ? chosen : fetched_go_folder().parent_path() / "runtimes";
}

std::vector<std::string> chosen_runtimes(std::string_view prefix) {
    std::vector<std::string> names;
    if (std::getenv("ERECORD_TEST_RUNTIMES")) {
        std::error_code ignored;
        for (const auto& entry : std::filesystem::directory_iterator(runtimes_folder(), ignored)) {
            if (std::string name = entry.path().filename(); name.starts_with(prefix)) {
                std::ranges::replace(name, '-', '_');
                names.push_back(name);
            }
        }
    }
    std::ranges::sort(names);
    return names;
}

std::filesystem::path folder_of_runtime(std::string name) {
    std::ranges::replace(name, '_', '-');
    return runtimes_folder() / name;
}

}  // namespace test
