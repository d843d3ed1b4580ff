#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "report/annotate/landmarks.h"
#include "report/annotate/source_places.h"
#include "report/annotate/source_text.h"
#include "report/profile/profile.h"
#include "report/symbols/file_finder.h"
#include "report/symbols/line_table.h"

namespace ereport {

// How far a file is known to be the one that was compiled or run. From best to worst.
enum class SourceCheck { kVerified, kServed, kUnchecked, kNewer, kMisfit, kDiffers, kMissing };

// "verified", "debuginfod", "unchecked", "newer", "misfit", "differs" or "missing".
std::string_view to_string(SourceCheck check);

// All its text is printable.
struct SourceFile {
    std::string recorded_path;
    std::string path;  // empty with kMissing
    SourceCheck check = SourceCheck::kMissing;
    // What `check` means for this file. It follows the path in a sentence.
    std::string verdict;
    SourceText text;

    bool is_flagged() const { return check > SourceCheck::kUnchecked; }
    // It was found, and may be another version.
    bool is_doubtful() const { return is_flagged() && check != SourceCheck::kMissing; }
    const std::string& shown_path() const { return path.empty() ? recorded_path : path; }
};

// Finds and checks the sources of a profile's modules, each once.
class SourceFinder {
public:
    // Without `places` it opens no source, and all are missing.
    SourceFinder(const Profile& profile, std::optional<SourcePlaces> places, FileFinder& finder);

    // It lasts as long as the finder.
    const SourceFile& find(uint32_t module, std::string_view recorded_path);
    // Of debuginfod.
    const std::vector<Warning>& warnings() const { return warnings_; }

private:
    struct Build {
        SourceChecksums checksums;
        // A source that changed after this is not the one that ran.
        std::optional<int64_t> made_unix_ns;
        std::string_view made = "the recording";
    };
    using Key = std::pair<uint32_t, std::string_view>;

    const Build& build_of(uint32_t module);
    SourceFile search(uint32_t module, const std::string& recorded_path);
    void judge(uint32_t module, bool is_served, SourceFile& file);

    const Profile& profile_;
    std::optional<SourcePlaces> places_;
    FileFinder& finder_;
    std::map<Key, Landmarks> landmarks_;
    std::map<uint32_t, Build> builds_;
    std::map<std::pair<uint32_t, std::string>, SourceFile> files_;
    std::vector<Warning> warnings_;
};

}  // namespace ereport
