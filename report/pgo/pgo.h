#pragma once

#include <memory>
#include <string>
#include <vector>

#include "report/profile/profile.h"
#include "report/symbols/elf_file.h"

namespace ereport {

// Throws unless `path` is a whole program, library or debug file.
std::unique_ptr<ElfFile> open_binary(const std::string& path);

struct CompilerProfile {
    std::string text;
    std::vector<Warning> warnings;
};

// What clang's -fprofile-sample-use reads. Throws where the profile has no usable sample of
// `binary`.
CompilerProfile make_compiler_profile(const Profile& profile, std::unique_ptr<ElfFile> binary,
                                      const SymbolOptions& options);

}  // namespace ereport
