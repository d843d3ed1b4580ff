#include "report/symbols/user_folder.h"

#include <cstdlib>

namespace ereport {

namespace fs = std::filesystem;

fs::path user_folder(const char* variable, const char* in_home, const char* name) {
    if (const char* base = std::getenv(variable); base && *base == '/') {
        return fs::path(base) / "ereport" / name;
    }
    const char* home = std::getenv("HOME");
    return home && *home != '\0' ? fs::path(home) / in_home / "ereport" / name : fs::path();
}

std::error_code create_private_folder(const fs::path& folder) {
    std::error_code error;
    if (fs::create_directories(folder, error)) {
        fs::permissions(folder, fs::perms::owner_all, error);
    }
    return error;
}

}  // namespace ereport
