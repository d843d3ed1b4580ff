#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "format/elf/module.h"
#include "report/symbols/dwarf_handle.h"
#include "report/symbols/dwarf_names.h"
#include "report/symbols/dwarf_scopes.h"
#include "report/symbols/frame_view.h"
#include "report/symbols/line_table.h"
#include "report/symbols/split_files.h"

namespace ereport {

// The DWARF of one file. Each unit is read when an address first falls into it.
class DwarfIndex {
public:
    // `supplement` is the file that supplement_link() names, or null. Both must outlive this.
    DwarfIndex(const ElfFile& file, const ElfFile* supplement, SplitFilePlaces split_places,
               Discriminators discriminators = Discriminators::kDrop);

    const ElfFile& file() const { return file_; }
    bool is_usable() const { return !unit_ranges_.empty(); }
    // The first damage met so far, and the first split unit (.dwo) that could not be read.
    const std::string& damage() const { return damage_; }
    const std::string& missing_split_file() const { return missing_split_file_; }
    std::optional<Warning> package_problem() const { return split_places_.package_problem(); }
    bool has_supplement() const { return supplement_ && supplement_->get(); }

    // Appends the frames at `address`, innermost first. Where a function cannot be named there is
    // one frame, which has a place and perhaps no name. True where the names are final.
    bool find(ecap::ElfAddress address, std::vector<FrameView>& frames);

private:
    struct UnitContents {
        LineTable lines;
        DwarfScopes scopes;
    };
    struct Unit {
        Dwarf_Die entry;
        std::unique_ptr<UnitContents> contents;
    };

    void list_units();
    UnitContents& contents_of(Unit& unit);
    std::optional<DwarfScopes> read_scopes(Dwarf_Die unit);
    void note_damage(std::string what);

    const ElfFile& file_;
    SplitFilePlaces split_places_;
    Discriminators discriminators_;
    std::optional<DwarfHandle> supplement_;
    DwarfHandle handle_;
    ecap::AddressRanges code_;
    std::vector<Unit> units_;
    ecap::RangeMap<uint32_t> unit_ranges_;
    DwarfNames names_;
    std::string damage_;
    std::string missing_split_file_;
};

}  // namespace ereport
