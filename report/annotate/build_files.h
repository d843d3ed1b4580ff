#pragma once

#include "report/profile/profile.h"
#include "report/symbols/file_finder.h"

namespace ereport {

// The files of a module's build that are on this machine, and the debug file that debuginfod gave
// when its frames were named. None for code that has no file.
ElfFiles open_build_files(const MergedModule& module, FileFinder& finder);

}  // namespace ereport
