#pragma once

#include <filesystem>
#include <system_error>

namespace ereport {

// ereport's folder `name` under an XDG variable, or under its default in the home. Empty where the
// user has neither.
std::filesystem::path user_folder(const char* variable, const char* in_home, const char* name);

// Unless it is there. The files in it may be private, whatever the umask.
std::error_code create_private_folder(const std::filesystem::path& folder);

}  // namespace ereport
