#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "format/elf/elf_symbols.h"
#include "format/elf/module.h"
#include "format/elf/plt.h"
#include "format/elf/source_names.h"
#include "format/elf/unwind_ranges.h"

namespace ecap {

inline constexpr std::string_view kSystemDebugDirectory = "/usr/lib/debug";

// Where a distribution's debug package puts the file of a build. Empty without an id.
std::string system_debug_path(std::string_view build_id);

// clang calls the OpenMP regions of every source file ".omp_outlined." and the like, so their names
// get the file's in front.
inline constexpr std::string_view kOutlinedByClang = ".omp";
std::string outlined_name(std::string_view source_file, std::string_view symbol);

struct FunctionSymbol {
    std::string_view name;
    // False for an assembler's label, which is taken to run until something else starts.
    bool has_size = false;
    bool is_plt_stub = false;
};

struct Label {
    std::string_view name;
    ElfAddress address{};
};

// The functions of one build, from the symbol tables and PLTs of its files, which must outlive it.
// For one thread at a time.
class SymbolTable {
public:
    explicit SymbolTable(std::vector<const ElfView*> files);

    // Whether local functions are listed too, and not only the exported ones.
    bool is_complete() const { return complete_; }

    // Never a neighbour's name. Of several names it takes the most public, and of equally public
    // ones `preferred`. With kVariableBit it is a variable's, and a place far into that is told by
    // an ending such as "+0x28".
    std::optional<FunctionSymbol> find(ElfAddress address, std::string_view preferred = {}) const;
    // The nearest label before it. Where `find` gives none, that names the address only if its
    // function is known to start there.
    std::optional<Label> label_before(ElfAddress address) const;
    // The most public name of the one function that is called `name`; else `name`.
    std::string_view public_name(std::string_view name) const;
    // What a Fortran, Ada, OCaml or Pascal function is called in its source. Empty for any other
    // symbol, and where nothing else in the tables shows that its language is in the file.
    std::string name_in_source(std::string_view symbol) const;
    // Where the unwind data says that the function around `address` starts.
    std::optional<ElfAddress> function_start(ElfAddress address) const;

private:
    struct Entry {
        ElfSymbol symbol;
        bool is_old_version = false;
    };

    void add_loaders_symbols();
    void add_symbols(const ElfView& elf, const ElfSymbols& symbols, std::string_view versions);
    std::string_view distinct_name(const ElfSymbol& wanted) const;
    std::optional<FunctionSymbol> find_plt_stub(uint64_t address) const;
    std::optional<FunctionSymbol> find_label(uint64_t address) const;
    std::optional<FunctionSymbol> find_variable(uint64_t address) const;
    bool is_mostly_described() const;
    const LanguageClues& clues() const;
    const AddressRanges& unwind_ranges() const;
    const RangeMap<PltTarget>& plt_stubs() const;

    std::vector<const ElfView*> files_;
    std::vector<ElfSymbols> tables_;  // the fullest first
    bool complete_ = false;
    RangeMap<Entry> sized_;
    RangeMap<Entry> labels_;  // each to the end of its section
    mutable std::optional<LanguageClues> clues_;
    mutable std::optional<AddressRanges> unwind_ranges_;
    mutable std::optional<RangeMap<PltTarget>> plt_stubs_;
    mutable std::optional<RangeMap<Entry>> variables_;
    // Of PLT stubs, and of places in variables.
    mutable std::map<uint64_t, std::string> made_names_;
    mutable std::optional<std::map<uint64_t, std::string>> outlined_names_;
    mutable std::vector<std::pair<std::string_view, uint64_t>> addresses_by_name_;
};

}  // namespace ecap
