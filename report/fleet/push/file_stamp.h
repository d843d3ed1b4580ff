#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <string>

#include "format/base/time_units.h"

namespace ereport::fleet {

// One state of what a path names. Writing, replacing, `chmod` and `chown` each make another.
struct FileStamp {
    uint64_t inode = 0;
    int64_t size = 0;
    uint64_t modified_ns = 0;
    uint64_t changed_ns = 0;

    // Blank where that is no regular file.
    static FileStamp of(const std::string& path) {
        struct stat facts {};
        if (::stat(path.c_str(), &facts) != 0 || !S_ISREG(facts.st_mode)) {
            return {};
        }
        const auto to_ns = [](timespec time) { return time.tv_sec * ecap::kSecond + time.tv_nsec; };
        return {facts.st_ino, facts.st_size, to_ns(facts.st_mtim), to_ns(facts.st_ctim)};
    }

    bool operator==(const FileStamp&) const = default;
};

}  // namespace ereport::fleet
