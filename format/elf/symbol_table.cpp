#include "format/elf/symbol_table.h"

#include <elf.h>
#include <fmt/format.h>

#include <tuple>

#include "format/base/byte_reader.h"
#include "format/base/text.h"

namespace ecap {
namespace {

constexpr size_t kMostSymbols = size_t{1} << 23;
constexpr size_t kMostAliases = 1024;
constexpr size_t kMostOutlinedNames = size_t{1} << 16;
constexpr uint16_t kHiddenVersion = 0x8000;

bool names_code(const ElfSymbol& symbol) {
    if (symbol.type == STT_NOTYPE) {
        // arm64 marks code and data with "$x" and "$d", and ".L" starts a temporary label.
        return !symbol.raw_name.starts_with('$') && !symbol.raw_name.starts_with(".L");
    }
    return symbol.type == STT_FUNC || symbol.type == STT_GNU_IFUNC;
}

// Where the code ends that `symbol` lies in. Nothing for a symbol that is not in code.
std::optional<uint64_t> end_of_code(const ElfView& elf, const ElfSymbol& symbol) {
    if (symbol.section < elf.sections().size()) {
        const ElfSection& section = elf.sections()[symbol.section];
        const bool in_code =
            (section.flags & SHF_EXECINSTR) != 0 && symbol.address >= section.address;
        return in_code ? std::optional(section.address + section.size) : std::nullopt;
    }
    if (elf.sections().empty() && symbol.section != SHN_UNDEF && symbol.section < SHN_LORESERVE) {
        for (const ElfSegment& segment : elf.segments()) {
            if (segment.type == PT_LOAD && (segment.flags & PF_X) != 0 &&
                symbol.address - segment.address < segment.file_size) {
                return segment.address + segment.file_size;
            }
        }
    }
    return std::nullopt;
}

// The best of the names that start where the innermost one around `address` does.
template <typename Entry>
const ElfSymbol* most_public(const RangeMap<Entry>& entries, uint64_t address,
                             std::string_view preferred) {
    // Underscores count before binding, since a C library's `read` is a weak alias of `__read`.
    const auto rank = [&](const Entry& entry) {
        const std::string_view name = entry.symbol.name();
        const std::string_view version = entry.symbol.versioned_name().substr(name.size());
        return std::tuple(name.empty(), entry.symbol.binding == STB_LOCAL,
                          entry.is_old_version || (!version.empty() && !version.starts_with("@@")),
                          name.find_first_not_of('_'), entry.symbol.binding == STB_WEAK,
                          name != preferred, name.size(), name);
    };
    const Entry* best = nullptr;
    size_t aliases = 0;
    entries.find_if(address, [&](const auto& range) {
        if ((best && range.start != best->symbol.address) || ++aliases > kMostAliases) {
            return true;
        }
        best = !best || rank(range.value) < rank(*best) ? &range.value : best;
        return false;
    });
    return best && !best->symbol.name().empty() ? &best->symbol : nullptr;
}

template <typename Ranges>
Ranges first_not_empty(const std::vector<const ElfView*>& files, Ranges (*read)(const ElfView&)) {
    for (const ElfView* file : files) {
        if (Ranges ranges = read(*file); !ranges.empty()) {
            return ranges;
        }
    }
    return {};
}

}  // namespace

std::string system_debug_path(std::string_view build_id) {
    if (build_id.empty()) {
        return {};
    }
    return std::string(kSystemDebugDirectory) + "/.build-id/" + to_hex(build_id).insert(2, "/") +
           ".debug";
}

std::string outlined_name(std::string_view source_file, std::string_view symbol) {
    constexpr size_t kLongestPart = 255;
    return std::string(file_name_of(source_file).substr(0, kLongestPart))
        .append(symbol.substr(0, kLongestPart));
}

SymbolTable::SymbolTable(std::vector<const ElfView*> files) : files_(std::move(files)) {
    // One table of each kind is enough, as the files are of one build. The fullest is taken.
    for (const uint32_t type : {SHT_SYMTAB, SHT_DYNSYM}) {
        const ElfView* owner = nullptr;
        const ElfSection* fullest = nullptr;
        for (const ElfView* file : files_) {
            for (const ElfSection& section : file->sections()) {
                if (section.type == type &&
                    section.bytes.size() > (fullest ? fullest->bytes.size() : 0)) {
                    owner = file;
                    fullest = &section;
                }
            }
        }
        if (fullest) {
            const ElfSection* versions =
                type == SHT_DYNSYM ? owner->section(".gnu.version") : nullptr;
            add_symbols(*owner, ElfSymbols(*owner, *fullest), versions ? versions->bytes : "");
        } else if (type == SHT_DYNSYM) {
            add_loaders_symbols();
        }
        complete_ = complete_ || (type == SHT_SYMTAB && !(sized_.empty() && labels_.empty()));
    }
    sized_.seal();
    labels_.seal();
}

void SymbolTable::add_loaders_symbols() {
    for (const ElfView* file : files_) {
        if (const DynamicTables tables = read_dynamic_tables(*file);
            file->sections().empty() && !tables.symbols.empty()) {
            add_symbols(*file, ElfSymbols(*file, tables), tables.versions);
            return;
        }
    }
}

void SymbolTable::add_symbols(const ElfView& elf, const ElfSymbols& symbols,
                              std::string_view versions) {
    tables_.push_back(symbols);
    for (size_t i = 0; i < std::min(symbols.size(), kMostSymbols); ++i) {
        const ElfSymbol symbol = symbols[i];
        const std::optional<uint64_t> end = end_of_code(elf, symbol);
        if (!end || !names_code(symbol)) {
            continue;
        }
        const Entry entry{symbol, (ByteReader(versions, i * 2).u16() & kHiddenVersion) != 0};
        if (symbol.size > 0) {
            sized_.add(symbol.address, symbol.address + symbol.size, entry);
        } else {
            labels_.add(symbol.address, *end, entry);
        }
    }
}

const AddressRanges& SymbolTable::unwind_ranges() const {
    return unwind_ranges_ ? *unwind_ranges_
                          : unwind_ranges_.emplace(first_not_empty(files_, read_unwind_ranges));
}

const RangeMap<PltTarget>& SymbolTable::plt_stubs() const {
    return plt_stubs_ ? *plt_stubs_ : plt_stubs_.emplace(first_not_empty(files_, read_plt_stubs));
}

std::optional<FunctionSymbol> SymbolTable::find(ElfAddress address,
                                                std::string_view preferred) const {
    if (raw(address) & kVariableBit) {
        return find_variable(raw(address) & ~kVariableBit);
    }
    if (const ElfSymbol* symbol = most_public(sized_, raw(address), preferred)) {
        return FunctionSymbol{.name = distinct_name(*symbol), .has_size = true};
    }
    const std::optional<FunctionSymbol> stub = find_plt_stub(raw(address));
    return stub ? stub : find_label(raw(address));
}

// A file's local symbols follow the one that names the file.
std::string_view SymbolTable::distinct_name(const ElfSymbol& wanted) const {
    if (!wanted.raw_name.starts_with(kOutlinedByClang)) {
        return wanted.name();
    }
    if (!outlined_names_) {
        auto& names = outlined_names_.emplace();
        std::string_view file;
        for (size_t i = 0; i < std::min(tables_.front().size(), kMostSymbols); ++i) {
            const ElfSymbol symbol = tables_.front()[i];
            if (symbol.type == STT_FILE) {
                file = symbol.versioned_name();
            } else if (symbol.binding == STB_LOCAL &&
                       symbol.raw_name.starts_with(kOutlinedByClang) &&
                       names.size() < kMostOutlinedNames) {
                names.try_emplace(symbol.address, outlined_name(file, symbol.name()));
            }
        }
    }
    const auto found = outlined_names_->find(wanted.address);
    return found != outlined_names_->end() ? found->second : wanted.name();
}

std::optional<FunctionSymbol> SymbolTable::find_plt_stub(uint64_t address) const {
    const auto* stub = plt_stubs().find(address);
    if (!stub) {
        return std::nullopt;
    }
    std::string_view callee = stub->value.name;
    if (callee.empty()) {
        // The resolver has a name of its own too; the indirect function's is the callee's.
        RangeMap<Entry> indirect;
        sized_.find_if(stub->value.resolver, [&](const auto& range) {
            if (range.value.symbol.type == STT_GNU_IFUNC) {
                indirect.add(range.start, range.end, range.value);
            }
            return false;
        });
        indirect.seal();
        const ElfSymbol* symbol = most_public(indirect, stub->value.resolver, {});
        if (!symbol) {
            return std::nullopt;
        }
        callee = symbol->name();
    }
    const auto named = made_names_.try_emplace(stub->start, std::string(callee) + "@plt").first;
    return FunctionSymbol{.name = named->second, .has_size = true, .is_plt_stub = true};
}

std::optional<FunctionSymbol> SymbolTable::find_variable(uint64_t address) const {
    // No larger than a lock or a condition is, so it is taken for one.
    constexpr uint64_t kSmallBytes = 64;
    if (!variables_) {
        variables_.emplace();
        for (const ElfSymbols& symbols : tables_) {
            for (size_t i = 0; i < std::min(symbols.size(), kMostSymbols); ++i) {
                if (const ElfSymbol symbol = symbols[i];
                    symbol.type == STT_OBJECT && symbol.section != SHN_UNDEF && symbol.size > 0) {
                    variables_->add(symbol.address, symbol.address + symbol.size, {symbol});
                }
            }
        }
        variables_->seal();
    }
    const ElfSymbol* symbol = most_public(*variables_, address, {});
    if (!symbol) {
        return std::nullopt;
    }
    if (symbol->size <= kSmallBytes) {
        return FunctionSymbol{.name = symbol->name(), .has_size = true};
    }
    // A lock may have two futexes, which share a word.
    const uint64_t offset = (address - symbol->address) / sizeof(uint64_t) * sizeof(uint64_t);
    const auto named =
        made_names_.try_emplace(address, fmt::format("{}+{:#x}", symbol->name(), offset));
    return FunctionSymbol{.name = named.first->second, .has_size = true};
}

std::optional<Label> SymbolTable::label_before(ElfAddress address) const {
    const ElfSymbol* label = most_public(labels_, raw(address), {});
    return label ? std::optional(Label{label->name(), ElfAddress{label->address}}) : std::nullopt;
}

// musl has unwind data for a handful of its functions.
bool SymbolTable::is_mostly_described() const {
    constexpr size_t kSymbolsPerRange = 16;
    return unwind_ranges().ranges().size() > sized_.ranges().size() / kSymbolsPerRange;
}

std::optional<FunctionSymbol> SymbolTable::find_label(uint64_t address) const {
    const ElfSymbol* label = most_public(labels_, address, {});
    if (!label) {
        return std::nullopt;
    }
    // A label ends where a function starts or ends. Without local symbols, only the unwind data can
    // show that one does.
    const auto ended_by = [&](const auto* range) {
        return range && (range->start > label->address ||
                         (range->end > label->address && range->end <= address));
    };
    if (ended_by(sized_.last_started(address)) || ended_by(unwind_ranges().last_started(address)) ||
        (!complete_ && !is_mostly_described() && address != label->address)) {
        return std::nullopt;
    }
    return FunctionSymbol{.name = label->name()};
}

std::string_view SymbolTable::public_name(std::string_view name) const {
    if (addresses_by_name_.empty()) {
        for (const auto& range : sized_.ranges()) {
            addresses_by_name_.emplace_back(range.value.symbol.name(), range.start);
        }
        std::ranges::sort(addresses_by_name_);
    }
    const auto [first, end] =
        std::equal_range(addresses_by_name_.begin(), addresses_by_name_.end(), std::pair(name, 0),
                         [](const auto& a, const auto& b) { return a.first < b.first; });
    if (first == end || first->second != end[-1].second) {
        return name;
    }
    const ElfSymbol* symbol = most_public(sized_, first->second, name);
    return symbol ? symbol->name() : name;
}

const LanguageClues& SymbolTable::clues() const {
    if (!clues_) {
        clues_.emplace();
        for (const ElfSymbols& symbols : tables_) {
            for (size_t i = 0; i < std::min(symbols.size(), kMostSymbols); ++i) {
                clues_->add(symbols[i]);
            }
        }
    }
    return *clues_;
}

std::string SymbolTable::name_in_source(std::string_view symbol) const {
    for (const Language language :
         {Language::kFortran, Language::kOcaml, Language::kPascal, Language::kAda}) {
        if (std::string name = source_name(symbol, language);
            !name.empty() && clues().confirm(language, symbol)) {
            return name;
        }
    }
    return {};
}

std::optional<ElfAddress> SymbolTable::function_start(ElfAddress address) const {
    const auto* range = unwind_ranges().find(raw(address));
    return range ? std::optional(ElfAddress{range->start}) : std::nullopt;
}

}  // namespace ecap
