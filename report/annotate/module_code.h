#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "format/elf/unwind_ranges.h"
#include "report/annotate/decode/disassembler.h"
#include "report/profile/profile.h"
#include "report/symbols/module_symbols.h"

namespace ereport {

// The machine code of one build, and names for what it refers to. Addresses are as linked.
class ModuleCode {
public:
    struct Span {
        uint64_t start = 0;
        uint64_t end = 0;
    };
    static constexpr uint64_t kMostFunctionBytes = uint64_t{1} << 20;

    // It takes code only from a file of the recorded build.
    ModuleCode(const MergedModule& module, FileFinder& finder, bool in_intel_syntax);

    // Why it has none. Nothing else may then be asked.
    const std::optional<Warning>& problem() const { return problem_; }
    const std::vector<Warning>& warnings() const { return warnings_; }

    uint64_t address_of(const NamedFrame& frame) const { return frame.address + frame_base_; }
    // The function, or the part of one, around an address.
    std::optional<Span> span_at(uint64_t address);
    // None where the file does not hold the span, or that is past the limit.
    std::vector<Instruction> decode(Span span) const;

    // Innermost first. It lasts until the next call of any kind.
    const std::vector<FrameView>& frames_at(uint64_t address);
    // "parse", "parse.cold+0x1c" or "memcpy@plt". Empty where nothing names it.
    std::string name_of_code(uint64_t address);
    // A variable, a function, or the one whose address the loader puts there.
    std::string name_of_data(uint64_t address);

private:
    struct Slot {
        std::string_view symbol;
        uint64_t value = 0;
    };

    void open(const MergedModule& module, FileFinder& finder, bool in_intel_syntax);
    void list_functions(const ElfFile& file);
    void list_slots();
    std::optional<Span> listed_span_at(uint64_t address) const;
    uint64_t edge_of_name(uint64_t address, int64_t step);

    std::string module_name_;
    std::optional<Warning> problem_;
    std::vector<Warning> warnings_;
    std::unique_ptr<ModuleSymbols> symbols_;
    const ElfFile* file_ = nullptr;  // belongs to `symbols_`
    std::optional<Disassembler> disassembler_;
    uint64_t frame_base_ = 0;
    // Symbols and stubs; and what is left of a stripped file.
    ecap::AddressRanges functions_;
    ecap::AddressRanges unwound_;
    std::optional<std::map<uint64_t, Slot>> slots_;
};

}  // namespace ereport
