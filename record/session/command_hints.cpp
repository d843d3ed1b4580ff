#include "record/session/command_hints.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/stat.h>

#include <cstdlib>

#include "record/system/files.h"

namespace erecord {
namespace {

// As much as the kernel reads.
constexpr size_t kScriptLineBytes = 256;

bool is_program(const std::string& path) {
    struct stat status {};
    return ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && (status.st_mode & 0111);
}

}  // namespace

std::string find_program(const std::string& word) {
    if (word.find('/') != std::string::npos) {
        return is_program(word) ? word : "";
    }
    const char* variable = std::getenv("PATH");
    for (std::string_view folders = variable ? variable : ""; !folders.empty();) {
        if (std::string path = fmt::format("{}/{}", take_until(folders, ':'), word);
            is_program(path)) {
            return path;
        }
    }
    return "";
}

std::string words_of_command(const std::vector<std::string>& command) {
    const std::string start =
        read_file(find_program(command.front()), kScriptLineBytes).value_or("");
    return fmt::format("{} {}", fmt::join(command, " "),
                       start.starts_with("#!") ? start.substr(0, start.find('\n')) : "");
}

}  // namespace erecord
