#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace ereport {

// Where the user has said that sources are.
class SourcePlaces {
public:
    // Both throw a usage Error.
    void add_folder(const std::string& folder);
    void add_mapping(std::string_view old_and_new);

    // Paths to try for a recorded one, the most wanted first: mapped, under a folder, and as it is.
    std::vector<std::string> candidates(const std::string& recorded) const;
    // Files anywhere below the folders that share the longest ending with it.
    std::vector<std::string> namesakes(const std::string& recorded);

private:
    void list_files();

    std::vector<std::string> folders_;
    std::vector<std::pair<std::string, std::string>> mappings_;
    std::optional<std::multimap<std::string, std::string>> paths_by_name_;
};

}  // namespace ereport
