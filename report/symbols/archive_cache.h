#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "format/base/unique_fd.h"
#include "report/symbols/unpack.h"

namespace ereport {

// What was unpacked from archives, a folder for each, under XDG_CACHE_HOME. Any number of programs
// may share it. What one has been given stays for as long as its ArchiveCache lives.
class ArchiveCache {
public:
    struct Entry {
        std::filesystem::path folder;
        Unpacked contents;
    };

    // Touches no file. Throws for a limit that is not a size.
    ArchiveCache();

    // Empty where the user has no home.
    const std::filesystem::path& root() const { return root_; }

    // Unpacks the archive unless that has been done. Throws as `unpack` does.
    const Entry& get(int fd, const std::string& path);
    // After any unpacking: removes what is old or past the limit, and in no one's use.
    void trim();

private:
    void open_lock_file(const std::string& archive);
    // Each entry has two bytes of the lock file, so that one descriptor serves them all.
    enum class Lock { kUse, kUnpacking };
    bool set_lock(uint64_t key, Lock lock, short type, int command) const;
    Unpacked load_or_unpack(int fd, const std::string& path, const std::filesystem::path& folder);

    std::filesystem::path root_;
    uint64_t limit_bytes_;
    ecap::UniqueFd lock_file_;
    std::map<uint64_t, Entry> in_use_;
    uint64_t bytes_in_use_ = 0;
    bool has_grown_ = false;
};

}  // namespace ereport
