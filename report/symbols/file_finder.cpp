#include "report/symbols/file_finder.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "format/base/text.h"
#include "format/elf/elf_identity.h"
#include "format/elf/symbol_table.h"
#include "format/perf_data/perf_cache.h"

namespace ereport {
namespace {

namespace fs = std::filesystem;

// A tree of artifacts can hold any number of copies of one build.
constexpr size_t kMostFilesOfOneKind = 3;

std::vector<std::string> recorded_paths(const ecap::Module& module) {
    std::string_view path = module.path;
    if (module.kind != ecap::ModuleKind::kElf || !path.starts_with('/')) {
        return {};
    }
    // It may be the kernel's mark, or part of the name.
    constexpr std::string_view kDeleted = " (deleted)";
    if (path.ends_with(kDeleted)) {
        return {module.path, std::string(path.substr(0, path.size() - kDeleted.size()))};
    }
    return {module.path};
}

fs::path folder_of(const ElfFile& file) {
    std::error_code ignored;
    return fs::canonical(file.path(), ignored).parent_path();
}

void append(std::vector<std::string>& paths, const std::vector<std::string>& more) {
    paths.insert(paths.end(), more.begin(), more.end());
}

bool is_worth_adding(const ElfFile& file, const ElfFiles& files) {
    const auto kind = [](const ElfFile& of) {
        return std::tuple(of.has_code(), of.has_dwarf(), of.has_symtab());
    };
    size_t alike = 0;
    for (const auto& known : files) {
        if (known->is_same_file(file)) {
            return false;
        }
        alike += kind(*known) == kind(file) ? 1 : 0;
    }
    return alike < kMostFilesOfOneKind;
}

}  // namespace

std::vector<Warning> FileFinder::unusable_paths() const {
    std::vector<Warning> warnings = tree_.warnings();
    if (const auto& maps = tree_.perf_maps(); !maps.empty()) {
        warnings.push_back(
            {fmt::format("{}{} is a perf map, which is of no use without its capture",
                         maps.front().name,
                         maps.size() > 1 ? fmt::format(", like {} more,", maps.size() - 1) : ""),
             "give it to a report with -s; `ereport pack -s` keeps its names in the capture"});
    }
    return warnings;
}

std::optional<Shortage> FileFinder::find_local(const ecap::Module& module, ElfFiles& files) const {
    if (module.identity.empty()) {
        return std::nullopt;
    }
    std::optional<Shortage> shortage;
    const auto unless_short = [&](auto open) -> std::unique_ptr<ElfFile> {
        try {
            return open();
        } catch (const Shortage& met) {
            shortage = met;
            return nullptr;
        }
    };
    const std::vector<std::string> stored = store_.use(module.identity);
    std::vector<std::string> paths = tree_.candidates(module.identity, module.segments);
    append(paths, stored);
    paths.push_back(ecap::system_debug_path(module.identity.build_id));
    append(paths, recorded_paths(module));
    for (const char* member : {"elf", "debug", "vdso"}) {
        paths.push_back(ecap::perf::cached_path(module.identity.build_id, member));
    }
    for (const std::string& path : paths) {
        auto file = unless_short([&] { return tree_.open(path); });
        if (file && is_worth_adding(*file, files) && file->matches(module.identity)) {
            files.push_back(std::move(file));
        }
    }
    for (size_t i = 0, count = files.size(); i < count; ++i) {
        auto linked = unless_short(
            [&] { return files[i]->has_dwarf() ? nullptr : follow_debug_link(*files[i], stored); });
        if (linked && is_worth_adding(*linked, files)) {
            files.push_back(std::move(linked));
        }
    }
    return shortage;
}

std::unique_ptr<ElfFile> FileFinder::follow_debug_link(
    const ElfFile& binary, const std::vector<std::string>& stored) const {
    const std::optional<FileLink> link = binary.debug_link();
    if (!link) {
        return nullptr;
    }
    const fs::path folder = folder_of(binary);
    const fs::path name = fs::path(link->path).filename();
    std::vector<std::string> paths{folder / name, folder / ".debug" / name,
                                   ecap::kSystemDebugDirectory / folder.relative_path() / name};
    const bool by_checksum = ecap::needs_content_hash(binary.notes());
    if (by_checksum) {
        append(paths, stored);
    }
    for (const std::string& path : tree_.nameless_debug_files()) {
        if (by_checksum || ecap::file_name_of(tree_.name_of(path)) == name.native()) {
            paths.push_back(path);
        }
    }
    for (const std::string& path : paths) {
        auto file = tree_.open(path);
        if (file && !file->is_same_file(binary) &&
            (by_checksum || file->notes().empty() ? file->crc() == link->crc
                                                  : file->matches(binary.notes()))) {
            return file;
        }
    }
    return nullptr;
}

std::unique_ptr<ElfFile> FileFinder::download(const ecap::ElfIdentity& identity,
                                              const std::string& name,
                                              std::vector<Warning>& warnings,
                                              WantedFile::Kind kind) {
    const std::string path = debuginfod_.fetch(identity.build_id, name, warnings, {kind});
    auto file = ElfFile::open(path);
    if (file && file->matches(identity)) {
        return file;
    }
    if (!path.empty()) {
        warnings.push_back(
            {fmt::format("debuginfod sent {} for {} ({}); it is not used",
                         file ? "a file with " + describe(file->notes()) : "no ELF file", name,
                         describe(identity)),
             "the next report asks again"});
        // The cache would keep a proxy's sign-in page for good.
        std::error_code ignored;
        fs::remove(path, ignored);
    }
    return nullptr;
}

std::string FileFinder::download_source(const ecap::ElfIdentity& identity, const std::string& path,
                                        std::vector<Warning>& warnings) {
    // The protocol has no way to name a relative path.
    return path.starts_with('/') ? debuginfod_.fetch(identity.build_id, path, warnings,
                                                     {WantedFile::Kind::kSource, path})
                                 : "";
}

std::unique_ptr<ElfFile> FileFinder::find_supplement(const ElfFile& owner,
                                                     const FileLink& link) const {
    const ecap::Module wanted{.path = folder_of(owner) / link.path,
                              .identity = {.build_id = link.build_id}};
    ElfFiles files;
    if (const std::optional<Shortage> shortage = find_local(wanted, files);
        shortage && files.empty()) {
        throw Shortage(*shortage);
    }
    const auto whole =
        std::ranges::find_if(files, [](const auto& file) { return file->damage().empty(); });
    return whole != files.end() ? std::move(*whole) : nullptr;
}

std::optional<Warning> FileFinder::find_mismatch(const ecap::Module& module) const {
    std::vector<std::string> paths = tree_.namesakes(module);
    append(paths, recorded_paths(module));
    for (const std::string& path : paths) {
        const auto file = tree_.open(path);
        const ecap::ElfIdentity found =
            file && !file->matches(module.identity) ? file->identity() : ecap::ElfIdentity{};
        if (!found.empty()) {
            return Warning{
                fmt::format("{} is not the build that was recorded: it has {}, and the capture has "
                            "{}; no names are taken from it",
                            file->name(), describe(found), describe(module.identity)),
                "give the recorded build or its debug file with --symbols"};
        }
    }
    return std::nullopt;
}

}  // namespace ereport
