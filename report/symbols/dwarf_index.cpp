#include "report/symbols/dwarf_index.h"

#include <dwarf.h>
#include <fmt/format.h>

#include <filesystem>

#include "format/base/limits.h"

namespace ereport {
namespace {

namespace fs = std::filesystem;

// DW_AT_GNU_discriminator
constexpr unsigned kCallDiscriminator = 0x2136;

const char* or_empty(const char* text) {
    return text ? text : "";
}

}  // namespace

DwarfIndex::DwarfIndex(const ElfFile& file, const ElfFile* supplement, SplitFilePlaces split_places,
                       Discriminators discriminators)
    : file_(file),
      split_places_(std::move(split_places)),
      discriminators_(discriminators),
      handle_(file) {
    if (!handle_.get()) {
        note_damage(handle_.problem());
        return;
    }
    if (supplement && supplement_.emplace(*supplement).get()) {
        dwarf_setalt(handle_.get(), supplement_->get());
    }
    for (const ecap::ElfSection& section : file.view().sections()) {
        if ((section.flags & SHF_EXECINSTR) != 0) {
            code_.add(section.address, section.address + section.size, {});
        }
    }
    code_.seal();
    list_units();
}

void DwarfIndex::note_damage(std::string what) {
    take_libdw_error();
    if (damage_.empty()) {
        damage_ = std::move(what);
    }
}

// From the units themselves, since clang writes no .debug_aranges.
void DwarfIndex::list_units() {
    Dwarf_CU* unit = nullptr;
    Dwarf_Die entry;
    uint8_t type = 0;
    int result = 0;
    while ((result = dwarf_get_units(handle_.get(), unit, &unit, nullptr, &type, &entry,
                                     nullptr)) == 0) {
        require_room_for_libdw();
        if (type == DW_UT_type || type == DW_UT_partial) {
            continue;
        }
        const auto take = [&](uint64_t start, uint64_t end) {
            if (code_.find(start)) {
                unit_ranges_.add(start, end, units_.size());
            }
        };
        if (!entry.addr || dwarf_tag(&entry) == DW_TAG_invalid || !for_each_range(entry, take)) {
            note_damage("a unit of its .debug_info cannot be read");
        }
        units_.push_back({.entry = entry});
        require_room_for_libdw();
    }
    if (result < 0 || units_.empty()) {
        note_damage("its list of units cannot be read");
    }
    unit_ranges_.seal();
}

std::optional<DwarfScopes> DwarfIndex::read_scopes(Dwarf_Die unit) {
    const char* name = text_attribute(unit, DW_AT_dwo_name);
    name = name ? name : text_attribute(unit, DW_AT_GNU_dwo_name);
    if (!name) {
        return DwarfScopes(unit, code_);
    }
    const fs::path directory = or_empty(text_attribute(unit, DW_AT_comp_dir));
    std::error_code ignored;
    const fs::path beside = fs::canonical(file_.path(), ignored).parent_path();
    uint64_t id = 0;
    dwarf_cu_info(unit.cu, nullptr, nullptr, nullptr, nullptr, &id, nullptr, nullptr);
    const ecap::UniqueFd unpacked = split_places_.unpack(handle_.get(), id);
    std::vector<fs::path> paths{path_of(unpacked)};
    if (!unpacked) {
        paths = split_places_.candidates(name);
        paths.insert(paths.end(), {beside / name, beside / directory / name});
    }
    // libdw looks only once for each unit, so the file has to be known first.
    const auto found = std::ranges::find_if(
        paths, [&](const fs::path& path) { return holds_split_unit(path, id); });
    Dwarf_Die split{};
    // Where the name cannot be replaced, it opens the recorded path, and would wait on a FIFO.
    if (found != paths.end() && !fs::is_other(directory / name, ignored)) {
        handle_.with_string_replaced(name, *found, [&] {
            require_room_for_libdw();
            dwarf_cu_info(unit.cu, nullptr, nullptr, nullptr, &split, nullptr, nullptr, nullptr);
        });
    }
    if (split.addr) {
        throw_when_out_of_memory(dwarf_cu_getdwarf(split.cu));
        DwarfScopes scopes(split, code_);
        if (!unpacked || split_places_.fits(file_, unit, scopes)) {
            return scopes;
        }
    } else if (found != paths.end()) {
        // libdw does not say why it failed. This throws where a limit was the cause.
        holds_split_unit(*found, id);
    }
    if (missing_split_file_.empty()) {
        missing_split_file_ = directory / name;
    }
    return std::nullopt;
}

DwarfIndex::UnitContents& DwarfIndex::contents_of(Unit& unit) {
    if (unit.contents) {
        return *unit.contents;
    }
    unit.contents = std::make_unique<UnitContents>();
    UnitContents& contents = *unit.contents;
    if (dwarf_hasattr(&unit.entry, DW_AT_stmt_list)) {
        contents.lines = LineTable(
            handle_.line_sections(), number_attribute(unit.entry, DW_AT_stmt_list, UINT64_MAX),
            or_empty(text_attribute(unit.entry, DW_AT_comp_dir)), code_, discriminators_);
    }
    require_room_for_libdw();
    std::optional<DwarfScopes> scopes = read_scopes(unit.entry);
    const bool has_scopes = scopes.has_value();
    contents.scopes = std::move(scopes).value_or(DwarfScopes());
    if (contents.lines.is_damaged() || contents.scopes.is_damaged()) {
        note_damage(fmt::format("the {} of its unit at {:#x} cannot be read",
                                contents.lines.is_damaged() ? "lines" : "functions",
                                dwarf_dieoffset(&unit.entry)));
    }
    // Without its scopes, a line of an inlined function would be shown as one of its caller.
    if (!has_scopes || contents.scopes.is_damaged()) {
        contents = {};
    }
    return contents;
}

bool DwarfIndex::find(ecap::ElfAddress address, std::vector<FrameView>& frames) {
    const auto* range = unit_ranges_.find(raw(address));
    if (!range) {
        return false;
    }
    auto& [lines, scopes] = contents_of(units_[range->value]);
    SourcePlace place = lines.find(raw(address)).value_or(SourcePlace{});
    uint32_t scope = scopes.find(raw(address));
    if (scope == DwarfScopes::kNone) {
        frames.push_back({.file = lines.file_name(place.file), .line = place.line});
        return false;
    }
    uint32_t discriminator = lines.discriminator_at(raw(address));
    const size_t first = frames.size();
    bool all_named = true;
    for (;;) {
        Dwarf_Die entry = scopes.entry_of(scope);
        const DwarfFunction& function = names_.function_of(entry);
        frames.push_back({function.shown, function.mangled, lines.file_name(place.file), place.line,
                          function.start_line, function.language, discriminator});
        scope = scopes.caller_of(scope);
        if (scope == DwarfScopes::kNone) {
            if (!all_named || frames.size() - first > ecap::limits::kInlineDepth) {
                frames.erase(frames.begin() + static_cast<ptrdiff_t>(first), frames.end() - 1);
            }
            return function.name_is_final;
        }
        // An absent supplement takes names with it too, and has a warning of its own.
        if (function.lost_its_name && (has_supplement() || !file_.supplement_link())) {
            note_damage("the name of an inlined function cannot be read");
        }
        all_named = all_named && !function.shown.empty();
        place.file = number_attribute(entry, DW_AT_call_file, UINT32_MAX);
        place.line = number_attribute(entry, DW_AT_call_line);
        if (discriminators_ == Discriminators::kKeep) {
            discriminator = number_attribute(entry, kCallDiscriminator);
        }
    }
}

}  // namespace ereport
