#include "report/symbols/module_symbols.h"

#include <fmt/format.h>

#include <algorithm>
#include <future>

#include "format/elf/elf_identity.h"
#include "report/symbols/decompress.h"
#include "report/symbols/dwarf_index.h"
#include "report/symbols/relocation.h"

namespace ereport {
namespace {

Warning damage_warning(const ElfFile& file, std::string_view what) {
    return {
        fmt::format("{} is damaged: {}; using the next best source of names", file.name(), what),
        "get a whole copy of it, and give that with --symbols"};
}

}  // namespace

ModuleSymbols::ModuleSymbols(ElfFiles files, FileFinder& finder, Reach reach)
    : finder_(finder),
      may_download_(reach == Reach::kDownloads),
      files_(std::move(files)),
      files_tried_for_dwarf_(reach == Reach::kSymbolTables ? files_.size() : 0) {
    if (std::ranges::any_of(files_, &ElfFile::is_relocatable)) {
        relocate_best_file();
    }
    for (const auto& file : files_) {
        if (const std::string damage = file->damage(); !damage.empty()) {
            warnings_.push_back(damage_warning(*file, damage));
        }
        if (!runtime_table_) {
            runtime_table_ = RuntimeTable::open(*file, warnings_);
        }
    }
    // Most programs with such a table need no more, so their DWARF is left until an address needs
    // it.
    if (runtime_table_) {
        may_download_ = false;
    } else {
        dwarf(0);
    }
}

ModuleSymbols::~ModuleSymbols() = default;

// One file serves alone, as two files of a module need not number their sections alike.
void ModuleSymbols::relocate_best_file() {
    const auto relocated = [&](const ElfFile& file) {
        Relocated result = relocate(file);
        if (!result.file) {
            warnings_.push_back(damage_warning(file, result.problem));
        }
        return std::move(result.file);
    };
    std::unique_ptr<ElfFile> best;
    for (size_t i = 0; !best && (i < files_.size() || add_download()); ++i) {
        best = files_[i]->has_dwarf() ? relocated(*files_[i]) : nullptr;
    }
    for (size_t i = 0; !best && i < files_.size(); ++i) {
        best = files_[i]->has_dwarf() ? nullptr : relocated(*files_[i]);
    }
    may_download_ = false;
    files_.clear();
    kernel_module_ = best ? KernelModuleMap(best->view()) : KernelModuleMap();
    if (best) {
        files_.push_back(std::move(best));
    }
}

bool ModuleSymbols::add_download() {
    if (!std::exchange(may_download_, false) || files_.empty()) {
        return false;
    }
    auto file = finder_.download(files_.front()->notes(), files_.front()->name(), warnings_);
    const auto is_known = [&](const auto& known) { return known->is_same_file(*file); };
    if (!file || std::ranges::any_of(files_, is_known)) {
        return false;
    }
    files_.push_back(std::move(file));
    return true;
}

// Each name from DWARF is held against the symbol table, so the two are read side by side.
std::unique_ptr<DwarfIndex> ModuleSymbols::index_dwarf(const ElfFile& file,
                                                       const ElfFile* supplement) {
    std::future<void> reading;
    if (file.has_symtab()) {
        reading = std::async(launch_policy(), [this] { symbols(); });
    }
    auto index =
        std::make_unique<DwarfIndex>(file, supplement, SplitFilePlaces(files_, finder_.tree()));
    if (reading.valid()) {
        reading.get();
    }
    return index;
}

bool ModuleSymbols::open_next_dwarf() {
    while (files_tried_for_dwarf_ < files_.size() || add_download()) {
        const ElfFile& file = *files_[files_tried_for_dwarf_++];
        if (!file.has_dwarf() || !file.damage().empty()) {
            continue;
        }
        const std::optional<FileLink> link = file.supplement_link();
        auto supplement = link ? finder_.find_supplement(file, *link) : nullptr;
        if (link && !supplement) {
            supplement = finder_.download({.build_id = link->build_id}, link->path, warnings_);
        }
        auto index = index_dwarf(file, supplement.get());
        if (index->is_usable() && link && !index->has_supplement()) {
            warnings_.push_back(
                {fmt::format(
                     "{} keeps part of its DWARF in {} ({}), which is absent or unreadable; "
                     "inline frames may be missing",
                     file.name(), link->path, describe({.build_id = link->build_id})),
                 "give that file with --symbols too"});
        }
        if (supplement) {
            helper_files_.push_back(std::move(supplement));
        }
        if (index->is_usable()) {
            dwarf_.push_back(std::move(index));
            return true;
        }
        if (!index->damage().empty()) {
            warnings_.push_back(damage_warning(file, index->damage()));
        }
    }
    return false;
}

DwarfIndex* ModuleSymbols::dwarf(size_t rank) {
    return rank < dwarf_.size() || open_next_dwarf() ? dwarf_[rank].get() : nullptr;
}

const ecap::SymbolTable& ModuleSymbols::symbols() {
    if (symbols_) {
        return *symbols_;
    }
    const bool has_symtab = std::ranges::any_of(files_, &ElfFile::has_symtab);
    std::vector<const ecap::ElfView*> views;
    for (const auto& file : files_) {
        views.push_back(&file->view());
        const ecap::ElfSection* packed = file->view().section(".gnu_debugdata");
        if (!packed || has_symtab) {
            continue;
        }
        if (auto inner = ElfFile::from_bytes(decompress_xz(packed->bytes).value_or(""), "")) {
            views.push_back(&helper_files_.emplace_back(std::move(inner))->view());
        } else {
            warnings_.push_back(damage_warning(*file, "its MiniDebugInfo does not decompress"));
        }
    }
    return symbols_.emplace(std::move(views));
}

void ModuleSymbols::add_dwarf_frames(ecap::ElfAddress address) {
    for (size_t rank = 0; DwarfIndex* index = dwarf(rank); ++rank) {
        const bool is_final = index->find(address, frames_);
        const bool named = !frames_.empty() && !frames_.back().function.empty();
        named_by_dwarf_ = named_by_dwarf_ || named;
        // A module's public names are `init_module` and the like, where the kernel shows the
        // source's.
        names_are_final_ = (is_final || kernel_module_) && named;
        // Only damage makes another copy of the same build's DWARF worth reading.
        if (index->damage().empty() || (named && frames_.front().line != 0) || !dwarf(rank + 1)) {
            return;
        }
        frames_.clear();
    }
}

std::string_view ModuleSymbols::shown_name(std::string_view symbol, ecap::Language language) {
    if (symbol.data() == last_shown_.first) {
        return last_shown_.second;
    }
    const auto [found, is_new] = shown_names_.try_emplace(symbol.data());
    if (is_new) {
        found->second = language == ecap::Language::kUnknown ? symbols().name_in_source(symbol)
                                                             : ecap::source_name(symbol, language);
    }
    if (found->second.empty()) {
        // A part is named after the compiler's name for its function, which may be a private one.
        // Only a cold part is sure to have its function beside it. For another clone, a function of
        // that name may be another file's, unless the name is one of a library's reserved ones.
        const std::string_view whole = ecap::without_clone_suffixes(symbol);
        const std::string_view suffix = symbol.substr(whole.size());
        const bool may_be_private = !suffix.empty() && !whole.starts_with("_Z") &&
                                    (suffix == ".cold" || whole.starts_with('_'));
        found->second =
            display_name(std::string(may_be_private ? symbols().public_name(whole) : whole));
    }
    last_shown_ = *found;
    return found->second;
}

// The symbol table has the name that callers use, where DWARF may have an internal alias.
void ModuleSymbols::name_outermost_frame(ecap::ElfAddress address) {
    if (frames_.empty()) {
        frames_.emplace_back();
    }
    FrameView& frame = frames_.back();
    const std::optional<ecap::FunctionSymbol> symbol = symbols().find(address, frame.mangled);
    if (symbol && (symbol->has_size || frame.function.empty())) {
        // Only DWARF knows that `solve_` is `solve`, and what `MAIN__` is called.
        if (frame.language != ecap::Language::kFortran || frame.function.empty()) {
            frame.function = shown_name(symbol->name, frame.language);
        }
        frame.mangled = symbol->name;
        named_by_symbol_ = named_by_symbol_ || !symbol->is_plt_stub;
    }
    if (frame.function.empty()) {
        frames_.clear();
    }
}

const std::vector<FrameView>& ModuleSymbols::frames_at(ecap::ElfAddress address) {
    frames_.clear();
    const auto placed = kernel_module_ ? kernel_module_->place(raw(address)) : address;
    if (!placed) {
        return frames_;
    }
    address = *placed;
    if (runtime_table_) {
        runtime_table_->add_frames(address, frames_);
    }
    names_are_final_ = !frames_.empty();
    if (!names_are_final_) {
        add_dwarf_frames(address);
    }
    if (!names_are_final_) {
        name_outermost_frame(address);
    }
    return frames_;
}

ecap::ElfAddress ModuleSymbols::function_start(ecap::ElfAddress address) {
    return symbols().function_start(address).value_or(address);
}

std::optional<ecap::ElfAddress> ModuleSymbols::address_of(std::string_view symbol) const {
    for (const auto& file : files_) {
        if (const ecap::ElfSection* table = file->view().section(".symtab")) {
            const ecap::ElfSymbols rows(file->view(), *table);
            for (size_t i = 0; i < rows.size(); ++i) {
                if (rows[i].name() == symbol) {
                    return ecap::ElfAddress{rows[i].address};
                }
            }
        }
    }
    return std::nullopt;
}

SymbolSource ModuleSymbols::source() {
    if (runtime_table_) {
        return runtime_table_->source();
    }
    const auto is_whole = [](const auto& index) {
        return index->missing_split_file().empty() &&
               (index->has_supplement() || !index->file().supplement_link()) &&
               index->damage().empty();
    };
    if (std::ranges::any_of(dwarf_, is_whole) || (named_by_dwarf_ && !named_by_symbol_)) {
        return SymbolSource::kDwarf;
    }
    return named_by_symbol_ || symbols().is_complete() ? SymbolSource::kSymtab
                                                       : SymbolSource::kMissing;
}

std::string ModuleSymbols::symbol_file() {
    if (runtime_table_) {
        return runtime_table_->path();
    }
    if (!dwarf_.empty()) {
        return dwarf_.back()->file().name();
    }
    const auto fullest = std::ranges::max_element(files_, {}, &ElfFile::has_symtab);
    return source() == SymbolSource::kMissing ? "" : (*fullest)->name();
}

std::vector<Warning> ModuleSymbols::warnings() const {
    std::vector<Warning> all = warnings_;
    if (runtime_table_) {
        runtime_table_->add_warnings(all);
    }
    for (const auto& index : dwarf_) {
        if (!index->damage().empty()) {
            all.push_back(damage_warning(index->file(), index->damage()));
        }
        if (!index->missing_split_file().empty()) {
            if (const std::optional<Warning> problem = index->package_problem()) {
                all.push_back(*problem);
            }
            all.push_back({fmt::format("{} keeps its DWARF in files such as {}, which is absent or "
                                       "unreadable; using symbol-table names",
                                       index->file().name(), index->missing_split_file()),
                           "put its .dwp package or the .dwo files beside it, or give their folder "
                           "with --symbols"});
        }
    }
    return all;
}

std::vector<ecap::LoadSegment> ModuleSymbols::code_segments() const {
    const auto file = std::ranges::find_if(files_, &ElfFile::has_code);
    return file != files_.end() ? ecap::read_executable_segments((*file)->elf())
                                : std::vector<ecap::LoadSegment>();
}

uint64_t ModuleSymbols::file_bytes() const {
    uint64_t bytes = 0;
    for (const ElfFiles* files : {&files_, &helper_files_}) {
        for (const auto& file : *files) {
            bytes += file->view().file().size();
        }
    }
    return bytes;
}

}  // namespace ereport
