#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "format/elf/go/go_table.h"
#include "report/symbols/elf_file.h"
#include "report/symbols/frame_view.h"
#include "report/symbols/symbolizer.h"

namespace ereport {

// The table of functions that a language's runtime keeps in the binary for its own use, and that
// stripping leaves. Its names are final. For one thread at a time.
class RuntimeTable {
public:
    // Empty where the file has none, or one that cannot be read, which adds a warning. The file
    // must outlive the table.
    static std::optional<RuntimeTable> open(const ElfFile& file, std::vector<Warning>& warnings);

    SymbolSource source() const { return source_; }
    const std::string& path() const { return path_; }
    // Innermost first. None outside the runtime's own code.
    void add_frames(ecap::ElfAddress address, std::vector<FrameView>& frames);
    // About the addresses that were asked for so far.
    void add_warnings(std::vector<Warning>& warnings) const;

private:
    std::unique_ptr<ecap::GoTable> table_;
    SymbolSource source_ = SymbolSource::kGo;
    std::string path_;
    bool lost_frames_ = false;
};

// Whether a function of this name only passes a request for memory on.
bool wraps_allocator(std::string_view function);
// Of those, the ones that do the allocating or the sampling.
bool is_allocator(std::string_view function);

// What a profile of allocations misses in a process with this runtime. Empty for nothing.
std::optional<Warning> warning_about_heap(std::string_view runtime);

}  // namespace ereport
