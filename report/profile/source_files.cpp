#include "report/profile/source_files.h"

#include <algorithm>
#include <vector>

namespace ereport {
namespace {

// From the file's own name to the whole path.
std::vector<std::string_view> endings_of(std::string_view path) {
    constexpr size_t kMostFolders = 16;
    std::vector<std::string_view> endings;
    for (size_t slash = path.rfind('/');
         slash != path.npos && slash > 0 && endings.size() < kMostFolders;
         slash = path.rfind('/', slash - 1)) {
        endings.push_back(path.substr(slash + 1));
    }
    if (path.starts_with('/') && endings.size() < kMostFolders) {
        endings.push_back(path.substr(1));
    }
    endings.push_back(path);
    return endings;
}

}  // namespace

SourceFiles::SourceFiles(const Profile& profile) {
    std::vector<bool> is_counted(profile.texts.size());
    for (uint32_t id = 1; id < profile.functions.size(); ++id) {
        const TextId file = profile.functions[id].file;
        if (file != 0 && !is_counted[file]) {
            is_counted[file] = true;
            for (const std::string_view ending : endings_of(profile.texts[file])) {
                ++files_by_ending_[ending];
            }
        }
    }
}

std::string_view SourceFiles::short_name(std::string_view path) const {
    for (const std::string_view ending : endings_of(path)) {
        const auto found = files_by_ending_.find(ending);
        if (found == files_by_ending_.end() || found->second == 1) {
            return ending;
        }
    }
    return path;
}

std::string_view SourceFiles::shared_ending(std::string_view path) const {
    const std::vector<std::string_view> endings = endings_of(path);
    return *--std::find_if(endings.begin() + 1, endings.end(), [&](std::string_view ending) {
        return !files_by_ending_.contains(ending);
    });
}

}  // namespace ereport
