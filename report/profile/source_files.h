#pragma once

#include <cstdint>
#include <string_view>

#include "report/profile/profile.h"

namespace ereport {

// The source files of a profile, by the endings of their paths: "base.py", "models/base.py".
class SourceFiles {
public:
    explicit SourceFiles(const Profile& profile);

    // The shortest ending that tells one of them from the others.
    std::string_view short_name(std::string_view path) const;
    // The longest ending that one of them shares with a path, or else the file's own name. It is
    // the same for one file in two checkouts.
    std::string_view shared_ending(std::string_view path) const;

private:
    tsl::robin_map<std::string_view, uint32_t, BytesHash> files_by_ending_;
};

}  // namespace ereport
