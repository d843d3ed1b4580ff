#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "report/symbols/symbolizer.h"

namespace ereport {

inline constexpr const char* kUnpackLimitVariable = "EREPORT_UNPACK_LIMIT";

// What an archive holds of symbols. Names go on from the archive's path: "!/usr/bin/app".
struct Unpacked {
    struct File {
        std::string name;
        uint64_t bytes = 0;
    };
    // Each is stored under its index here, so no member's name ever becomes a path.
    std::vector<File> files;
    // Why a part, or all of it, gives none.
    std::vector<Warning> problems;
};

struct UnpackLimits {
    // Of the members at every level, whether they are kept or not.
    uint64_t read_bytes = 0;
    uint64_t kept_bytes = 0;
};

// Whether the file is an archive or a compressed ELF file, or starts as one would and then fails.
bool is_worth_unpacking(int fd, const std::string& path);

// Writes the ELF files and perf maps of an archive, and of those inside it, into an empty folder.
// What is wrong with the archive is in the result. What another try may cure is an Error.
Unpacked unpack(int fd, const std::string& path, const std::filesystem::path& folder,
                const UnpackLimits& limits);

// Of a file that libarchive does not know: a warning, if its name promised an archive.
std::optional<Warning> about_false_archive(const std::string& path);

}  // namespace ereport
