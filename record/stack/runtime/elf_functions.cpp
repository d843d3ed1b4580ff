#include "record/stack/runtime/elf_functions.h"

#include <elf.h>

#include <algorithm>

#include "format/base/byte_reader.h"

namespace erecord {
namespace {

constexpr uint64_t kMostFunctionBytes = 1 << 20;
constexpr size_t kMostRelatives = 64;

const ecap::ElfSection* section_of_type(const ecap::ElfView& elf, uint32_t type) {
    const auto found = std::ranges::find(elf.sections(), type, &ecap::ElfSection::type);
    return found != elf.sections().end() ? &*found : nullptr;
}

bool defines(const ecap::ElfSymbol& symbol, std::string_view name) {
    return symbol.section != SHN_UNDEF && symbol.raw_name.starts_with(name) &&
           symbol.name() == name;
}

std::optional<ecap::ElfSymbol> search(const ecap::ElfView& elf, uint32_t type,
                                      std::string_view name) {
    if (const ecap::ElfSection* section = section_of_type(elf, type)) {
        const ecap::ElfSymbols symbols(elf, *section);
        for (size_t index = 0; index < symbols.size(); ++index) {
            if (defines(symbols[index], name)) {
                return symbols[index];
            }
        }
    }
    return std::nullopt;
}

}  // namespace

std::optional<ecap::ElfSymbol> find_export(const ecap::ElfView& elf, std::string_view name) {
    const ecap::ElfSection* table = section_of_type(elf, SHT_GNU_HASH);
    const ecap::ElfSection* exports = section_of_type(elf, SHT_DYNSYM);
    if (!table || !exports) {
        return search(elf, SHT_DYNSYM, name);
    }
    uint32_t hash = 5381;
    for (const char letter : name) {
        hash = hash * 33 + static_cast<uint8_t>(letter);
    }
    ecap::ByteReader reader(table->bytes);
    const uint64_t bucket_count = reader.u32();
    const uint32_t first_hashed = reader.u32();
    const uint64_t filter_words = reader.u32();
    reader.skip(sizeof(uint32_t) + filter_words * elf.pointer_size());
    const std::string_view buckets = reader.bytes(bucket_count * sizeof(uint32_t));
    if (buckets.empty()) {
        return std::nullopt;
    }
    uint64_t index = ecap::ByteReader(buckets, hash % bucket_count * sizeof(uint32_t)).u32();
    reader.skip((index - first_hashed) * sizeof(uint32_t));
    const ecap::ElfSymbols symbols(elf, *exports);
    // The lowest bit of a hash ends its chain.
    for (uint32_t other = 0; reader.ok() && other % 2 == 0; ++index) {
        other = reader.u32();
        if ((other | 1) == (hash | 1) && defines(symbols[index], name)) {
            return symbols[index];
        }
    }
    return std::nullopt;
}

std::optional<ecap::ElfSymbol> find_symbol(const ecap::ElfView& elf, std::string_view name) {
    const auto exported = find_export(elf, name);
    return exported ? exported : search(elf, SHT_SYMTAB, name);
}

// Some targets may be false, so callers ask more of them than chance gives.
std::vector<uint64_t> ElfFunctions::branch_targets(const AddressRange& function,
                                                   bool with_calls) const {
    const std::string_view code =
        elf_.loaded_at(function.start).substr(0, std::min(function.size(), kMostFunctionBytes));
    std::vector<uint64_t> targets;
    for (const Branch& branch : arch_.find_branches(code, function.start, with_calls)) {
        targets.push_back(branch.to);
    }
    std::ranges::sort(targets);
    targets.erase(std::unique(targets.begin(), targets.end()), targets.end());
    return targets;
}

std::vector<AddressRange> ElfFunctions::callees(const AddressRange& function) const {
    std::vector<AddressRange> callees;
    for (const uint64_t target : branch_targets(function, true)) {
        const auto* range = ranges_.last_started(target);
        if (range && range->start == target && callees.size() < kMostRelatives) {
            callees.push_back({range->start, range->end});
        }
    }
    return callees;
}

// A cold part is what the function jumps to, and what jumps back into its middle.
std::vector<AddressRange> ElfFunctions::with_cold_parts(const AddressRange& function) const {
    std::vector<AddressRange> candidates;
    for (const uint64_t target : branch_targets(function, false)) {
        const auto* range = ranges_.last_started(target);
        if (range && target < range->end && !function.contains(target) &&
            candidates.size() < kMostRelatives &&
            (candidates.empty() || candidates.back().start != range->start)) {
            candidates.push_back({range->start, range->end});
        }
    }
    std::vector<AddressRange> parts{function};
    for (const AddressRange& candidate : candidates) {
        if (std::ranges::any_of(branch_targets(candidate, false), [&](uint64_t target) {
                return function.contains(target) && target != function.start;
            })) {
            parts.push_back(candidate);
        }
    }
    return parts;
}

}  // namespace erecord
