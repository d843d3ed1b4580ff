#pragma once

#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "format/elf/symbol_table.h"
#include "report/symbols/elf_file.h"
#include "report/symbols/file_finder.h"
#include "report/symbols/frame_view.h"
#include "report/symbols/kernel_module_map.h"
#include "report/symbols/runtime_table.h"
#include "report/symbols/symbolizer.h"

namespace ereport {

class DwarfIndex;

// All that the files of one build say about its addresses. For one thread at a time.
// Those of a kernel module, which is not linked, are as its frames have them.
class ModuleSymbols {
public:
    // From the most that it may use to the least.
    enum class Reach { kDownloads, kLocalFiles, kSymbolTables };

    // `files` are of one build, the most wanted first. `finder` brings what they refer to or lack.
    ModuleSymbols(ElfFiles files, FileFinder& finder, Reach reach);
    ModuleSymbols(const ModuleSymbols&) = delete;
    ModuleSymbols& operator=(const ModuleSymbols&) = delete;
    ~ModuleSymbols();

    // Innermost first, each with a name. The list lasts until the next call, its text for good.
    const std::vector<FrameView>& frames_at(ecap::ElfAddress address);
    ecap::ElfAddress function_start(ecap::ElfAddress address);
    std::optional<ecap::Label> label_before(ecap::ElfAddress address) {
        return kernel_module_ ? std::nullopt : symbols().label_before(address);
    }
    std::optional<ecap::ElfAddress> address_of(std::string_view symbol) const;

    // These three tell of the addresses that were asked for so far.
    SymbolSource source();
    std::string symbol_file();
    std::vector<Warning> warnings() const;

    // Empty where no file has the code, as a debug file has other offsets.
    std::vector<ecap::LoadSegment> code_segments() const;
    uint64_t file_bytes() const;

private:
    void relocate_best_file();
    const ecap::SymbolTable& symbols();
    DwarfIndex* dwarf(size_t rank);
    std::unique_ptr<DwarfIndex> index_dwarf(const ElfFile& file, const ElfFile* supplement);
    bool open_next_dwarf();
    bool add_download();
    void add_dwarf_frames(ecap::ElfAddress address);
    void name_outermost_frame(ecap::ElfAddress address);
    std::string_view shown_name(std::string_view symbol, ecap::Language language);

    FileFinder& finder_;
    bool may_download_;
    ElfFiles files_;
    ElfFiles helper_files_;  // supplements and MiniDebugInfo
    size_t files_tried_for_dwarf_;
    std::vector<std::unique_ptr<DwarfIndex>> dwarf_;
    std::optional<KernelModuleMap> kernel_module_;
    std::optional<RuntimeTable> runtime_table_;
    std::optional<ecap::SymbolTable> symbols_;
    std::unordered_map<const char*, std::string> shown_names_;
    std::pair<const char*, std::string_view> last_shown_;
    std::vector<FrameView> frames_;
    std::vector<Warning> warnings_;
    bool named_by_dwarf_ = false;
    bool named_by_symbol_ = false;
    bool names_are_final_ = false;
};

}  // namespace ereport
