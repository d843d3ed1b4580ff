#include "report/annotate/build_files.h"

#include <utility>

namespace ereport {

ElfFiles open_build_files(const MergedModule& module, FileFinder& finder) {
    ElfFiles files;
    // Its names may have come from the path that another capture has for the same build.
    ecap::Module where_named = module.recorded;
    where_named.path = module.symbol_file;
    for (const ecap::Module* place : {&module.recorded, &std::as_const(where_named)}) {
        if (const std::optional<Shortage> shortage = finder.find_local(*place, files)) {
            throw Shortage(*shortage);
        }
    }
    if (auto image = ElfFile::from_bytes(module.recorded.image, module.recorded.path)) {
        files.push_back(std::move(image));
    }
    return files;
}

}  // namespace ereport
