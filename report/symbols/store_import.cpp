#include "report/symbols/store_import.h"

#include <algorithm>
#include <set>

#include "format/base/error.h"
#include "report/symbols/file_finder.h"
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
        if (identity.empty() || !add(file, identity) || file.has_dwarf()) {
            return;
        }
        if (const auto linked = finder_.follow_debug_link(file, {})) {
            add(*linked, identity);
        }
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

    const FileFinder& finder_;
    const SymbolStore& store_;
    const std::function<void(const ImportedFile&)>& on_file_;
    std::set<std::string> done_;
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
