#include "report/symbols/package_search.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "report/symbols/dwarf_handle.h"
#include "report/symbols/split_files.h"

namespace ereport {
namespace {

namespace fs = std::filesystem;

// app.dwp for app and for app.debug, and likewise for what a link leads to. For a member of an
// archive these are names, not paths.
std::vector<std::string> usual_names(const std::vector<const ElfFile*>& files) {
    std::vector<std::string> names;
    for (const ElfFile* file : files) {
        std::error_code ignored;
        for (fs::path path : {fs::path(file->name()), fs::canonical(file->name(), ignored)}) {
            if (!path.empty()) {
                names.push_back(path.string() + ".dwp");
                names.push_back(path.replace_extension(".dwp"));
            }
        }
    }
    return names;
}

std::unique_ptr<DwarfPackage> open_package(const std::string& path) {
    ecap::UniqueFd file = open_split_file(path);
    return file ? std::make_unique<DwarfPackage>(
                      std::make_unique<ElfFile>(path, std::move(file), std::string()))
                : nullptr;
}

class Choice {
public:
    explicit Choice(const std::set<uint64_t>& ids) : ids_(ids) {}

    void consider(std::unique_ptr<DwarfPackage> package, const std::string& name, bool is_usual) {
        const size_t shared =
            std::ranges::count_if(ids_, [&](uint64_t id) { return package->has_unit(id); });
        // A unit may keep its id though its code has changed, so one that differs on both sides
        // speaks against all. A package may lack a library's units, or have some that went unused.
        const bool is_foreign = shared < std::min(ids_.size(), package->unit_count());
        if (!package->damage().empty()) {
            note(about_damaged_package(name, package->damage()));
        } else if (shared == 0 || is_foreign) {
            if (is_usual || shared != 0) {
                note(about_foreign_package(name));
            }
        } else if (const std::pair rank(shared, is_usual); rank > rank_) {
            best_ = std::move(package);
            best_name_ = name;
            rank_ = rank;
            rival_name_.clear();
        } else if (rank == rank_ && !is_usual &&
                   package->file().view().file() != best_->file().view().file()) {
            rival_name_ = name;
        }
    }

    bool is_settled() const { return rank_ == std::pair(ids_.size(), true); }

    FoundPackage result() && {
        if (!rival_name_.empty()) {
            return {nullptr, Warning{fmt::format("{} and {} differ, but have the same unit ids; no "
                                                 "names are taken from either",
                                                 best_name_, rival_name_),
                                     "put the right one beside its binary, as BINARY.dwp"}};
        }
        return best_ ? FoundPackage{std::move(best_)} : FoundPackage{nullptr, problem_};
    }

private:
    void note(Warning problem) {
        if (!problem_) {
            problem_ = std::move(problem);
        }
    }

    const std::set<uint64_t>& ids_;
    std::unique_ptr<DwarfPackage> best_;
    std::pair<size_t, bool> rank_;
    std::string best_name_;
    std::string rival_name_;
    std::optional<Warning> problem_;
};

}  // namespace

Warning about_damaged_package(const std::string& name, std::string_view what) {
    return {fmt::format("{} is damaged: {}", name, what),
            "get a whole copy of it, and give that with --symbols"};
}

Warning about_foreign_package(const std::string& name) {
    return {name + " is the package of another build",
            "give the .dwp file of this build with --symbols, or pack its .dwo files again"};
}

std::set<uint64_t> split_unit_ids(Dwarf* dwarf) {
    std::set<uint64_t> ids;
    uint8_t type = 0;
    for (Dwarf_CU* unit = nullptr;
         dwarf_get_units(dwarf, unit, &unit, nullptr, &type, nullptr, nullptr) == 0;) {
        if (type == DW_UT_skeleton) {
            uint64_t id = 0;
            dwarf_cu_info(unit, nullptr, nullptr, nullptr, nullptr, &id, nullptr, nullptr);
            ids.insert(id);
        }
        require_room_for_libdw();
    }
    return ids;
}

FoundPackage find_package(const std::vector<const ElfFile*>& files, const std::set<uint64_t>& ids,
                          const FileTree& tree) {
    const std::vector<std::string> usual = usual_names(files);
    std::vector<std::string> paths = usual;
    paths.insert(paths.end(), tree.packages().begin(), tree.packages().end());
    Choice choice(ids);
    for (auto path = paths.begin(); path != paths.end() && !choice.is_settled(); ++path) {
        if (std::unique_ptr<DwarfPackage> package = open_package(*path)) {
            const std::string& name = tree.name_of(*path);
            choice.consider(std::move(package), name, std::ranges::count(usual, name) != 0);
        }
    }
    return std::move(choice).result();
}

}  // namespace ereport
