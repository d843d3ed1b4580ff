#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "format/elf/module.h"
#include "report/base/resource_limits.h"
#include "report/symbols/archive_cache.h"
#include "report/symbols/elf_file.h"
#include "report/symbols/symbolizer.h"

namespace ereport {

using ElfFiles = std::vector<std::unique_ptr<ElfFile>>;

// The ELF files in some files, folders and archives, by what they are and not by their names. Those
// of an archive have paths in the cache, which hold for as long as the tree lives.
class FileTree {
public:
    struct PerfMapPath {
        std::string path;
        std::string name;
        uint32_t pid = 0;
    };

    // Throws where one of the paths is absent or unreadable.
    explicit FileTree(const SymbolOptions& options);

    const std::vector<std::string>& paths() const { return paths_; }
    const std::vector<PerfMapPath>& perf_maps() const { return perf_maps_; }
    // Both take any path, and know a member of an archive by its own name.
    const std::string& name_of(const std::string& path) const;
    std::unique_ptr<ElfFile> open(const std::string& path) const;

    // Of what was given and could not be used.
    const std::vector<Warning>& warnings() const { return warnings_; }
    // Why a file was left out that may be of any build.
    const std::optional<Shortage>& shortage() const { return shortage_; }

    // Files that may be of this build. `segments`, where known, spare hashing the others.
    std::vector<std::string> candidates(const ecap::ElfIdentity& identity,
                                        const std::vector<ecap::LoadSegment>& segments) const;
    // Debug-only files without an id, which only a debug link's checksum can tell apart.
    const std::vector<std::string>& nameless_debug_files() const { return nameless_debug_files_; }
    // Files that are called like the module, with or without an ending such as ".debug".
    std::vector<std::string> namesakes(const ecap::Module& module) const;
    // The .dwo files of this base name.
    std::vector<std::string> split_files(const std::string& name) const;
    // The .dwp files.
    const std::vector<std::string>& packages() const { return packages_; }

private:
    void add_folder(const std::string& folder);
    void add_file(const std::string& path, bool is_root);
    bool add_symbols(const std::string& path);
    void add_archive(const std::string& path, bool is_root);
    void add_members(const std::string& path, const ArchiveCache::Entry& entry);
    void note_unreadable(const std::string& path, int error_number);

    std::function<void(std::string_view)> on_progress_;
    ArchiveCache cache_;
    std::map<std::string, std::string> member_names_;  // by path
    std::vector<PerfMapPath> perf_maps_;
    std::vector<std::string> unreadable_;
    std::vector<std::string> paths_;
    std::vector<Warning> warnings_;
    std::optional<Shortage> shortage_;
    std::multimap<std::string, std::string> by_note_;
    std::map<std::string, std::vector<std::string>> split_files_;
    std::vector<std::string> packages_;
    std::multimap<uint64_t, std::string> by_code_address_;
    std::vector<std::string> nameless_debug_files_;
};

}  // namespace ereport
