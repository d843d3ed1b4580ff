#include "report/annotate/source_warnings.h"

#include <fmt/format.h>

#include <algorithm>

namespace ereport {

void SourceWarnings::add(const std::vector<Warning>& warnings) {
    for (const Warning& warning : warnings) {
        if (std::ranges::find(warnings_, warning.message, &Warning::message) == warnings_.end()) {
            warnings_.push_back(warning);
        }
    }
}

void SourceWarnings::add(const std::vector<const SourceFile*>& files) {
    for (const SourceFile* file : files) {
        if (!file->is_flagged()) {
            continue;
        }
        std::vector<const SourceFile*>& alike = files_[file->check];
        if (std::ranges::find(alike, file->shown_path(), &SourceFile::shown_path) == alike.end()) {
            alike.push_back(file);
        }
    }
}

void SourceWarnings::append_to(std::vector<Warning>& warnings) const {
    for (const auto& [check, files] : files_) {
        const SourceFile& first = *files.front();
        const std::string others =
            files.size() > 1 ? fmt::format(" (and likewise {} more)", files.size() - 1) : "";
        warnings.push_back(
            {fmt::format("{} {}{}", first.shown_path(), first.verdict, others),
             fmt::format("give {} with --source DIR or --source-map OLD=NEW",
                         first.is_doubtful() ? "the version that ran" : "its place")});
    }
    warnings.insert(warnings.end(), warnings_.begin(), warnings_.end());
}

}  // namespace ereport
