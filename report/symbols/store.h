#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "format/elf/module.h"
#include "report/symbols/elf_file.h"

namespace ereport {

struct StoredBuild {
    std::string key;  // the build-id, or what stands in for it
    std::vector<std::string> files;
    // Where the first of them came from.
    std::string origin;
    uint64_t bytes = 0;
    std::filesystem::file_time_type last_used;
};

// The user's own copies of binaries and debug files: a folder for each build, under XDG_DATA_HOME.
class SymbolStore {
public:
    SymbolStore();

    // Empty where the user has no home.
    const std::filesystem::path& root() const { return root_; }

    // The files of a build, which counts as a use of it.
    std::vector<std::string> use(const ecap::ElfIdentity& identity) const;
    // False where the store has this file already, or one that says more.
    bool add(const ElfFile& file, const ecap::ElfIdentity& identity) const;
    // The .dwp package of a file that was added, which reports then find beside it. False where the
    // store has it already.
    bool add_package(const ElfFile& package, const ElfFile& owner,
                     const ecap::ElfIdentity& identity) const;
    // The most recently used first.
    std::vector<StoredBuild> list() const;
    void remove(const StoredBuild& build) const;

private:
    std::filesystem::path root_;
};

std::string store_key(const ecap::ElfIdentity& identity);

}  // namespace ereport
