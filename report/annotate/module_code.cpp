#include "report/annotate/module_code.h"

#include <elf.h>
#include <fmt/format.h>

#include <algorithm>

#include "format/base/byte_reader.h"
#include "format/elf/elf_machine.h"
#include "report/annotate/build_files.h"
#include "report/annotate/instruction_sets.h"

namespace ereport {
namespace {

using ecap::ElfAddress;
using ecap::ModuleKind;

bool has_whole_code(const std::unique_ptr<ElfFile>& file) {
    return file->has_code() && file->damage().empty();
}

Warning lack_of_code(const ecap::Module& module, const ElfFiles& files, const FileFinder& finder) {
    const auto say = [&](const std::string& cause) {
        return Warning{
            fmt::format("no instructions for {}: {}", short_name(module.path), cause),
            fmt::format("give the {} with {} with --symbols",
                        module.kind == ModuleKind::kKernel ? "whole vmlinux" : "program or library",
                        describe(module.identity))};
    };
    if (module.identity.empty()) {
        return {say("the capture does not tell its build").message};
    }
    if (!files.empty()) {
        return say(files.front()->name() + (files.front()->damage().empty()
                                                ? " is a debug file, which holds no code"
                                                : " is damaged"));
    }
    return say(finder.find_mismatch(module) ? "the file of that name is another build"
                                            : "its file was not found");
}

}  // namespace

ModuleCode::ModuleCode(const MergedModule& module, FileFinder& finder, bool in_intel_syntax)
    : module_name_(short_name(module.recorded.path)) {
    const ModuleKind kind = module.recorded.kind;
    if (kind == ModuleKind::kAnonymous || kind == ModuleKind::kInterpreted) {
        problem_ = {"no instructions for code that a runtime interprets or compiles"};
    } else if (kind == ModuleKind::kKernelModule) {
        problem_ = {"no instructions for a kernel module, as its file is not linked"};
    } else {
        open(module, finder, in_intel_syntax);
    }
}

void ModuleCode::open(const MergedModule& module, FileFinder& finder, bool in_intel_syntax) {
    const ecap::Module& recorded = module.recorded;
    ElfFiles files = open_build_files(module, finder);
    if (std::ranges::none_of(files, has_whole_code) && recorded.kind == ModuleKind::kElf) {
        if (auto file = finder.download(recorded.identity, recorded.path, warnings_,
                                        WantedFile::Kind::kCode)) {
            files.push_back(std::move(file));
        }
    }
    const auto with_code = std::ranges::find_if(files, has_whole_code);
    if (with_code == files.end()) {
        problem_ = lack_of_code(recorded, files, finder);
        return;
    }
    file_ = with_code->get();
    const InstructionSet* set = instruction_set_of(file_->view());
    if (!set) {
        problem_ = {fmt::format("no instructions for {}: it is not for a supported 64-bit CPU",
                                module_name_)};
        return;
    }
    if (const std::optional<ecap::Error> error = Disassembler::problem()) {
        problem_ = {error->what(), error->hint()};
        return;
    }
    disassembler_.emplace(*set, in_intel_syntax);
    for (const auto& file : files) {
        list_functions(*file);
    }
    const auto stubs = ecap::read_plt_stubs(file_->view());
    for (const auto& stub : stubs.ranges()) {
        functions_.add(stub.start, stub.end, {});
    }
    functions_.seal();
    unwound_ = ecap::read_unwind_ranges(file_->view());
    symbols_ = std::make_unique<ModuleSymbols>(std::move(files), finder,
                                               module.symbols == SymbolSource::kDwarf
                                                   ? ModuleSymbols::Reach::kDownloads
                                                   : ModuleSymbols::Reach::kLocalFiles);
    if (recorded.kind == ModuleKind::kKernel) {
        frame_base_ = raw(symbols_->address_of("_text").value_or(ElfAddress{}));
        warnings_.push_back(
            {"these are the instructions of the kernel's file; a running kernel "
             "has patched some of them"});
    }
}

void ModuleCode::list_functions(const ElfFile& file) {
    for (const std::string_view name : {".symtab", ".dynsym"}) {
        if (const ecap::ElfSection* table = file.view().section(name)) {
            const ecap::ElfSymbols symbols(file.view(), *table);
            for (size_t i = 0; i < symbols.size(); ++i) {
                const ecap::ElfSymbol symbol = symbols[i];
                if ((symbol.type == STT_FUNC || symbol.type == STT_GNU_IFUNC) &&
                    symbol.section != SHN_UNDEF) {
                    functions_.add(symbol.address, symbol.address + symbol.size, {});
                }
            }
        }
    }
}

std::optional<ModuleCode::Span> ModuleCode::listed_span_at(uint64_t address) const {
    if (const auto* function = functions_.find(address)) {
        return Span{function->start, function->end};
    }
    const auto* range = unwound_.find(address);
    if (!range) {
        return std::nullopt;
    }
    // The unwind data of a signal's trampoline starts a byte before its code.
    const std::optional<ecap::Label> label = symbols_->label_before(ElfAddress{address});
    return Span{label && raw(label->address) == range->start + 1 ? range->start + 1 : range->start,
                range->end};
}

// The last address in that direction that has the same name. A runtime's own table and an
// assembler's labels tell no more of a function's bounds.
uint64_t ModuleCode::edge_of_name(uint64_t address, int64_t step) {
    const std::string_view name = frames_at(address).back().function;
    for (uint64_t left = kMostFunctionBytes; left > 0; --left, address += step) {
        const std::vector<FrameView>& next = frames_at(address + step);
        if (next.empty() || next.back().function != name) {
            break;
        }
    }
    return address;
}

std::optional<ModuleCode::Span> ModuleCode::span_at(uint64_t address) {
    const std::optional<Span> span = listed_span_at(address);
    if (span || frames_at(address).empty()) {
        return span;
    }
    return Span{edge_of_name(address, -1), edge_of_name(address, 1) + 1};
}

std::vector<Instruction> ModuleCode::decode(Span span) const {
    const std::string_view code = file_->view().loaded_at(span.start);
    const uint64_t size = span.end - span.start;
    if (!disassembler_ || size > std::min<uint64_t>(code.size(), kMostFunctionBytes)) {
        return {};
    }
    return disassembler_->decode(code.substr(0, size), span.start);
}

const std::vector<FrameView>& ModuleCode::frames_at(uint64_t address) {
    return symbols_->frames_at(ElfAddress{address});
}

std::string ModuleCode::name_of_code(uint64_t address) {
    const std::optional<Span> span = listed_span_at(address);
    std::string name;
    if (const std::vector<FrameView>& frames = frames_at(address); !frames.empty()) {
        const std::string_view symbol = frames.back().mangled;
        name = frames.back().function;
        name += symbol.substr(ecap::without_clone_suffixes(symbol).size());
    } else if (span) {
        name = fmt::format("{}+{:#x}", module_name_, span->start);
    } else {
        return {};
    }
    const uint64_t start = span ? span->start : edge_of_name(address, -1);
    return start == address ? name : fmt::format("{}+{:#x}", name, address - start);
}

void ModuleCode::list_slots() {
    auto& slots = slots_.emplace();
    const ecap::ElfView& elf = file_->view();
    const ecap::ElfMachine* machine = ecap::machine_of(elf);
    const ecap::ElfSection* tables[] = {elf.section(".got"), elf.section(".got.plt")};
    const auto is_slot = [&](uint64_t address) {
        return std::ranges::any_of(tables, [&](const ecap::ElfSection* table) {
            return table && address - table->address < table->size;
        });
    };
    for (const ecap::ElfSection& section : elf.sections()) {
        if (!machine || section.type != SHT_RELA || section.link >= elf.sections().size()) {
            continue;
        }
        const ecap::ElfSymbols symbols(elf, elf.sections()[section.link]);
        for (ecap::ByteReader reader(section.bytes); reader.ok() && !reader.at_end();) {
            if (const auto row = reader.read<Elf64_Rela>(); is_slot(row.r_offset)) {
                const bool is_relative = ELF64_R_TYPE(row.r_info) == machine->relative_relocation;
                slots[row.r_offset] = {symbols[ELF64_R_SYM(row.r_info)].name(),
                                       is_relative ? static_cast<uint64_t>(row.r_addend) : 0};
            }
        }
    }
}

std::string ModuleCode::name_of_data(uint64_t address) {
    if (!slots_) {
        list_slots();
    }
    const auto name_of = [&](uint64_t place) {
        if (functions_.find(place)) {
            return name_of_code(place);
        }
        // A place far into a variable is told only to the word.
        const std::vector<FrameView>& frames = frames_at(place | ecap::kVariableBit);
        const std::string_view symbol = frames.empty() ? "" : frames.back().mangled;
        return display_name(std::string(symbol.substr(0, symbol.rfind("+0"))));
    };
    const auto slot = slots_->find(address);
    if (slot == slots_->end()) {
        return name_of(address);
    }
    const auto [symbol, value] = slot->second;
    const std::string name = symbol.empty() ? name_of(value) : display_name(std::string(symbol));
    return name.empty() ? name : name + "@got";
}

}  // namespace ereport
