#pragma once

#include <functional>
#include <string>
#include <vector>

#include "report/symbols/store.h"
#include "report/symbols/symbolizer.h"

namespace ereport {

struct ImportedFile {
    std::string path;
    std::string key;
    bool is_new = false;
};

// Copies the ELF files in `paths` into the store, with their debug, dwz and .dwp files.
// Throws where there is none that a capture could ever be matched with.
std::vector<Warning> import_files(const std::vector<std::string>& paths, const SymbolStore& store,
                                  const std::function<void(const ImportedFile&)>& on_file);

// kMissing for a stripped binary.
SymbolSource best_source_in(const StoredBuild& build);

}  // namespace ereport
