#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "report/symbols/dwarf_package.h"
#include "report/symbols/file_tree.h"

struct Dwarf;

namespace ereport {

// The ids of the units that a file keeps in .dwo files or a package.
std::set<uint64_t> split_unit_ids(Dwarf* dwarf);

Warning about_damaged_package(const std::string& name, std::string_view what);
Warning about_foreign_package(const std::string& name);

struct FoundPackage {
    std::unique_ptr<DwarfPackage> package;
    // About a file that looked like it, and could not be used.
    std::optional<Warning> problem;
};

// The .dwp package of the build that has these files and units: beside one of the files, or
// anywhere in the tree. Throws Shortage.
FoundPackage find_package(const std::vector<const ElfFile*>& files, const std::set<uint64_t>& ids,
                          const FileTree& tree);

}  // namespace ereport
