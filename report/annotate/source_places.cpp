#include "report/annotate/source_places.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "format/base/error.h"
#include "format/base/text.h"
#include "report/base/exit_status.h"

namespace ereport {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMostListedFiles = 500'000;
constexpr ptrdiff_t kMostFolders = 64;

std::string normal(const std::string& path) {
    std::string text = fs::path(path).lexically_normal();
    if (text.size() > 1 && text.ends_with('/')) {
        text.pop_back();
    }
    return text;
}

// Without the root, and without the steps up that would lead out of a folder.
std::vector<fs::path> parts_of(const std::string& path) {
    std::vector<fs::path> parts;
    for (const fs::path& part : fs::path(normal(path)).relative_path()) {
        if (part != "..") {
            parts.push_back(part);
        }
    }
    parts.erase(parts.begin(), parts.end() - std::min(std::ssize(parts), kMostFolders));
    return parts;
}

// What follows `folder` in `path`. Only whole names match.
std::optional<std::string> below(const std::string& folder, const std::string& path) {
    if (folder == ".") {
        return path.starts_with('/') ? std::nullopt : std::optional(path);
    }
    if (path == folder) {
        return "";
    }
    const std::string start = folder.ends_with('/') ? folder : folder + '/';
    return path.starts_with(start) ? std::optional(path.substr(start.size())) : std::nullopt;
}

// A shell leaves the tilde of OLD=~/src as it is.
std::string with_home(std::string_view path) {
    const char* home = std::getenv("HOME");
    return home && (path == "~" || path.starts_with("~/")) ? home + std::string(path.substr(1))
                                                           : std::string(path);
}

}  // namespace

void SourcePlaces::add_folder(const std::string& folder) {
    if (std::error_code ignored; !fs::is_directory(folder, ignored)) {
        throw ecap::Error(fmt::format("--source: '{}' is not a folder", folder),
                          "name the folder that holds the sources, such as a checkout", kExitUsage);
    }
    folders_.push_back(folder);
}

void SourcePlaces::add_mapping(std::string_view old_and_new) {
    const size_t sign = old_and_new.find('=');
    const std::string_view old_path = ecap::trimmed(old_and_new.substr(0, sign));
    if (sign == old_and_new.npos || old_path.empty()) {
        throw ecap::Error(fmt::format("--source-map: '{}' is not OLD=NEW", old_and_new),
                          "for example: --source-map /build/src=$HOME/app", kExitUsage);
    }
    const std::string new_path = with_home(ecap::trimmed(old_and_new.substr(sign + 1)));
    if (std::error_code ignored; !new_path.empty() && !fs::exists(new_path, ignored)) {
        throw ecap::Error(fmt::format("--source-map: there is no '{}'", new_path),
                          "OLD is the recorded folder, and NEW the one on this machine",
                          kExitUsage);
    }
    mappings_.emplace_back(normal(std::string(old_path)), new_path.empty() ? "." : new_path);
    std::ranges::stable_sort(mappings_, std::greater(),
                             [](const auto& mapping) { return mapping.first.size(); });
}

std::vector<std::string> SourcePlaces::candidates(const std::string& recorded) const {
    std::vector<std::string> paths;
    for (const auto& [old_path, new_path] : mappings_) {
        if (const std::optional<std::string> rest = below(old_path, normal(recorded))) {
            paths.push_back(rest->empty() ? fs::path(new_path) : fs::path(new_path) / *rest);
        }
    }
    // A checkout may have a namesake of one of the system's headers.
    if (recorded.starts_with("/usr/include/") || recorded.starts_with("/usr/lib/")) {
        paths.push_back(recorded);
    }
    std::vector<fs::path> endings;
    const std::vector<fs::path> parts = parts_of(recorded);
    for (auto part = parts.rbegin(); part != parts.rend(); ++part) {
        endings.insert(endings.begin(), endings.empty() ? *part : *part / endings.front());
    }
    for (const fs::path& ending : endings) {
        for (const std::string& folder : folders_) {
            paths.push_back(folder / ending);
        }
    }
    paths.push_back(recorded);
    return paths;
}

void SourcePlaces::list_files() {
    auto& paths = paths_by_name_.emplace();
    size_t budget = kMostListedFiles;
    for (const std::string& folder : folders_) {
        std::error_code error;
        for (fs::recursive_directory_iterator entry(
                 folder, fs::directory_options::skip_permission_denied, error);
             !error && entry != fs::end(entry) && budget > 0; entry.increment(error), --budget) {
            const std::string name = entry->path().filename();
            if (name.starts_with('.')) {
                entry.disable_recursion_pending();
            } else {
                paths.emplace(name, entry->path());
            }
        }
    }
}

std::vector<std::string> SourcePlaces::namesakes(const std::string& recorded) {
    if (!paths_by_name_) {
        list_files();
    }
    const std::vector<fs::path> wanted = parts_of(recorded);
    std::map<ptrdiff_t, std::vector<std::string>> by_shared_parts;
    const auto [first, end] =
        paths_by_name_->equal_range(std::string(ecap::file_name_of(recorded)));
    for (auto found = first; found != end; ++found) {
        const std::vector<fs::path> parts = parts_of(found->second);
        const auto differs =
            std::mismatch(parts.rbegin(), parts.rend(), wanted.rbegin(), wanted.rend());
        by_shared_parts[differs.first - parts.rbegin()].push_back(found->second);
    }
    if (by_shared_parts.empty()) {
        return {};
    }
    std::vector<std::string>& best = by_shared_parts.rbegin()->second;
    std::ranges::sort(best);
    return best;
}

}  // namespace ereport
