#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "format/elf/module.h"
#include "report/symbols/debuginfod.h"
#include "report/symbols/file_tree.h"
#include "report/symbols/store.h"
#include "report/symbols/symbolizer.h"

namespace ereport {

// Finds the files of a build. It hands out none whose identity it has not checked. For any thread.
class FileFinder {
public:
    explicit FileFinder(const SymbolOptions& options) : tree_(options) {}

    const FileTree& tree() const { return tree_; }
    bool has_servers() const { return debuginfod_.has_servers(); }
    // For a command that reads no capture, and so has no use for a perf map.
    std::vector<Warning> unusable_paths() const;

    // Adds to `files` those on this machine: from --symbols, the store, the system's debug
    // directory, the recorded path, and their debug links. One that cannot be opened does not keep
    // the others from use, and the result tells of it.
    [[nodiscard]] std::optional<Shortage> find_local(const ecap::Module& module,
                                                     ElfFiles& files) const;
    std::unique_ptr<ElfFile> download(const ecap::ElfIdentity& identity, const std::string& name,
                                      std::vector<Warning>& warnings,
                                      WantedFile::Kind kind = WantedFile::Kind::kSymbols);
    // Its path in debuginfod's cache, or empty.
    std::string download_source(const ecap::ElfIdentity& identity, const std::string& path,
                                std::vector<Warning>& warnings);
    // Both look on this machine only. `stored` are further places to try.
    std::unique_ptr<ElfFile> find_supplement(const ElfFile& owner, const FileLink& link) const;
    std::unique_ptr<ElfFile> follow_debug_link(const ElfFile& binary,
                                               const std::vector<std::string>& stored) const;
    // Tells of a file that has the module's path or name but is another build.
    std::optional<Warning> find_mismatch(const ecap::Module& module) const;

private:
    FileTree tree_;
    SymbolStore store_;
    Debuginfod debuginfod_;
};

}  // namespace ereport
