#pragma once

#include <string>

#include "format/elf/module.h"
#include "report/symbols/module_user.h"
#include "report/symbols/symbolizer.h"

namespace ereport {

// How far the search for a module's symbols came.
struct SearchOutcome {
    SymbolSource source = SymbolSource::kMissing;
    // Of this build, be it only a stripped one.
    bool has_file = false;
    bool has_unnamed_code = true;
    bool has_servers = false;
};

// The next step to the module's symbols, or to better ones. Empty where it has all.
std::string fix_for(const ecap::Module& module, const ModuleUser& user,
                    const SearchOutcome& outcome);

}  // namespace ereport
