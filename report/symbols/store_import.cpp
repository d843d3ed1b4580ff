#include "report/symbols/store_import.h"

#include <algorithm>
#include <set>

#include "format/base/error.h"
#include "report/symbols/dwarf_handle.h"
#include "report/symbols/file_finder.h"
#include "report/symbols/package_search.h"
#include "report/symbols/runtime_table.h"

namespace ereport {
namespace {

class Importer {
public:
    Importer(const FileFinder& finder, const SymbolStore& store,
             const std::function<void(const ImportedFile&)>& on_file)
        : finder_(finder), store_(store), on_file_(on_file) {}

    void add_with_links(const ElfFile& file) {
        const ecap::ElfIdentity identity = file.identity();
        if (identity.empty() || !add(file, identity)) {
            return;
        }
        const auto linked = file.has_dwarf() ? nullptr : finder_.follow_debug_link(file, {});
        if (linked) {
            add(*linked, identity);
        }
        add_package(linked ? *linked : file, file, identity);
    }

    bool has(const std::string& path) const { return done_.contains(real_path(path)); }
    bool is_empty() const { return done_.empty(); }
    std::vector<Warning> warnings;

private:
    static std::string real_path(const std::string& path) {
        std::error_code ignored;
        return std::filesystem::canonical(path, ignored);
    }

    bool add(const ElfFile& file, const ecap::ElfIdentity& identity) {
        if (!done_.insert(real_path(file.path())).second) {
            return false;
        }
        if (const std::string damage = file.damage(); !damage.empty()) {
            warnings.push_back({file.name() + " is damaged: " + damage, "add a whole copy of it"});
        }
        on_file_({file.name(), store_key(identity), store_.add(file, identity)});
        if (const std::optional<FileLink> link = file.supplement_link()) {
            const auto supplement = finder_.find_supplement(file, *link);
            if (!supplement) {
                warnings.push_back({file.name() + " needs " + link->path + ", which was not found",
                                    "add that file too"});
            } else if (!supplement->path().starts_with(store_.root().native())) {
                add(*supplement, supplement->notes());
            }
        }
        return true;
    }

    // A package has no build-id, so only the file with the units' ids can tell whose it is.
    void add_package(const ElfFile& owner, const ElfFile& binary,
                     const ecap::ElfIdentity& identity) {
        // Every split unit has its addresses there.
        if (!owner.view().section(".debug_addr") || !owner.damage().empty() ||
            has_package_.contains(store_key(identity))) {
            return;
        }
        const DwarfHandle dwarf(owner);
        const std::set<uint64_t> ids = split_unit_ids(dwarf.get());
        if (ids.empty()) {
            return;
        }
        const auto [package, problem] = find_package({&owner, &binary}, ids, finder_.tree());
        if (package) {
            const ElfFile& file = package->file();
            done_.insert(real_path(file.path()));
            has_package_.insert(store_key(identity));
            on_file_({finder_.tree().name_of(file.path()), store_key(identity),
                      store_.add_package(file, owner, identity)});
        } else if (problem) {
            warnings.push_back({problem->message, "add this build's .dwp file with its binary"});
        }
    }

    const FileFinder& finder_;
    const SymbolStore& store_;
    const std::function<void(const ImportedFile&)>& on_file_;
    std::set<std::string> done_;
    // By the store's key.
    std::set<std::string> has_package_;
};

}  // namespace

std::vector<Warning> import_files(const std::vector<std::string>& paths, const SymbolStore& store,
                                  const std::function<void(const ImportedFile&)>& on_file) {
    const FileFinder finder({.paths = paths});
    if (const std::optional<Shortage>& shortage = finder.tree().shortage()) {
        throw Shortage(*shortage);
    }
    Importer importer(finder, store, on_file);
    importer.warnings = finder.unusable_paths();
    for (const std::string& path : finder.tree().paths()) {
        if (const auto file = finder.tree().open(path)) {
            importer.add_with_links(*file);
        }
    }
    for (const std::string& path : finder.tree().paths()) {
        if (!importer.has(path)) {
            importer.warnings.push_back(
                {finder.tree().name_of(path) +
                     " has neither a build-id nor code, so nothing can be matched with it",
                 "add it together with the stripped binary whose .gnu_debuglink names it"});
        }
    }
    for (const std::string& path : finder.tree().packages()) {
        if (!importer.has(path)) {
            importer.warnings.push_back(
                {finder.tree().name_of(path) + " is not added: no file that came with it uses it",
                 "add it together with its binary or debug file"});
        }
    }
    if (importer.is_empty()) {
        const Warning why =
            importer.warnings.empty()
                ? Warning{"there is no program, library or debug file in " + paths.front(),
                          "name binaries, debug files, or folders or archives that hold them"}
                : importer.warnings.front();
        throw ecap::Error(why.message, why.hint);
    }
    return importer.warnings;
}

SymbolSource best_source_in(const StoredBuild& build) {
    SymbolSource best = SymbolSource::kMissing;
    for (const std::string& path : build.files) {
        const auto file = ElfFile::open(path);
        std::vector<Warning> ignored;
        if (const auto table = file ? RuntimeTable::open(*file, ignored) : std::nullopt) {
            return table->source();
        }
        if (file && (file->has_dwarf() || file->has_symtab())) {
            best = std::min(best, file->has_dwarf() ? SymbolSource::kDwarf : SymbolSource::kSymtab);
        }
    }
    return best;
}

}  // namespace ereport
