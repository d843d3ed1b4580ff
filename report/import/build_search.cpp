#include "report/import/build_search.h"

#include <elf.h>

#include <algorithm>
#include <utility>

namespace ereport {

erecord::BuildFiles search_for_build(FileFinder& finder, const ecap::Module& wanted) {
    ElfFiles files;
    if (const std::optional<Shortage> shortage = finder.find_local(wanted, files)) {
        throw Shortage(*shortage);
    }
    if (finder.has_servers() && std::ranges::none_of(files, &ElfFile::has_code)) {
        // The report asks the same servers for its symbols, and warns of them.
        std::vector<Warning> ignored;
        if (auto file =
                finder.download(wanted.identity, wanted.path, ignored, WantedFile::Kind::kCode)) {
            files.push_back(std::move(file));
        }
    }
    erecord::BuildFiles found;
    for (const auto& file : files) {
        if (file->has_code() && found.code_path.empty()) {
            found.code_path = file->path();
        }
        if (file->has_dwarf() && found.debug_path.empty()) {
            found.debug_path = file->path();
        }
    }
    if (found.code_path.empty() && !files.empty()) {
        for (const ecap::ElfSegment& segment : files.front()->view().segments()) {
            if (segment.type == PT_LOAD && (segment.flags & PF_X) != 0) {
                found.debug_segments.push_back(
                    {.address = ecap::ElfAddress{segment.address}, .size = segment.memory_size});
            }
        }
    }
    return found;
}

}  // namespace ereport
