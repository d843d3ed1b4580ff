#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "format/base/range_map.h"
#include "report/profile/profile.h"
#include "report/symbols/file_finder.h"
#include "report/symbols/frame_view.h"

namespace ereport {

class DwarfIndex;

// The code, the functions and the debug information of one build that a profile has.
class ProfiledBinary {
public:
    struct Symbol {
        std::string_view name;
    };
    using Function = ecap::RangeMap<Symbol>::Range;

    // Throws where the profile lacks this build, or no profile for clang can be made of it.
    ProfiledBinary(std::unique_ptr<ElfFile> file, const Profile& profile,
                   const SymbolOptions& options);
    ProfiledBinary(const ProfiledBinary&) = delete;
    ProfiledBinary& operator=(const ProfiledBinary&) = delete;
    ~ProfiledBinary();

    const std::string& name() const { return files_.front()->name(); }
    // Its ids in the profile.
    const std::set<uint32_t>& modules() const { return modules_; }
    const ecap::ElfView& code() const { return code_->view(); }
    // Null outside every function.
    const Function* function_at(uint64_t address) const { return functions_.find(address); }
    // Innermost first, with the names that DWARF has. The list lasts until the next call.
    const std::vector<FrameView>& frames_at(uint64_t address);
    // Throws where frames_at() has met debug information that is absent or damaged.
    void check_debug_files() const;
    // False where its files name their compilers, and none is built on LLVM.
    bool may_be_from_llvm() const;

private:
    void find_modules(const Profile& profile);
    void find_files(const MergedModule& module);
    void list_functions();
    void open_dwarf();

    FileFinder finder_;
    ElfFiles files_;
    std::set<uint32_t> modules_;
    const ElfFile* code_ = nullptr;
    ecap::RangeMap<Symbol> functions_;
    std::unique_ptr<ElfFile> supplement_;
    std::unique_ptr<DwarfIndex> dwarf_;
    std::vector<FrameView> frames_;
};

// How to build a binary that a profile can be made of.
inline constexpr std::string_view kProfilingFlags = "-gline-tables-only -fdebug-info-for-profiling";

}  // namespace ereport
