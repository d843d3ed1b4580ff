#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "report/symbols/file_tree.h"
#include "report/symbols/function_sizes.h"
#include "report/symbols/package_search.h"

namespace ereport {

// Empty unless `path` is a regular file with something in it. Throws Shortage.
ecap::UniqueFd open_split_file(const std::filesystem::path& path);
// Whether `path` is a .dwo file that holds the unit with this id. Throws Shortage.
bool holds_split_unit(const std::filesystem::path& path, uint64_t id);
// For libdw, which takes a .dwo file only by a path.
std::filesystem::path path_of(const ecap::UniqueFd& file);

// Where a build's .dwo files may have been moved: beside any of its files, with any tail of their
// old path, into a tree of --symbols, or into a package.
class SplitFilePlaces {
public:
    // Each of `files`, and `tree`, must outlive this.
    SplitFilePlaces(const ElfFiles& files, const FileTree& tree);

    // Absolute paths.
    std::vector<std::filesystem::path> candidates(const std::filesystem::path& name) const;
    // A .dwo file in memory, with a unit of `dwarf` out of the build's package. Empty where that
    // cannot be had. Throws Shortage.
    ecap::UniqueFd unpack(Dwarf* dwarf, uint64_t id);
    // False where what was read of an unpacked unit shows that it is another build's.
    bool fits(const ElfFile& file, Dwarf_Die skeleton, const DwarfScopes& scopes);
    // About a package that it could not use.
    const std::optional<Warning>& package_problem() const { return found_.problem; }

private:
    std::vector<const ElfFile*> files_;
    std::vector<std::filesystem::path> folders_;
    const FileTree& tree_;
    bool has_searched_ = false;
    FoundPackage found_;
    std::optional<FunctionSizes> sizes_;
};

}  // namespace ereport
