#include "record/stack/unwind/eh_frame.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gelf.h>

#include <algorithm>
#include <cstdlib>

#include "record/model/ending.h"
#include "record/stack/unwind/expression.h"
#include "record/stack/unwind/registers.h"
#include "record/system/shortage_watch.h"

namespace erecord {
namespace {

using FramePointer = std::unique_ptr<Dwarf_Frame, void (*)(void*)>;

// Going by sections, libdw misses the search table where .eh_frame comes first, as gold puts it.
// Hiding the section names makes it use PT_GNU_EH_FRAME, which only static binaries may lack.
Dwarf_CFI* open_table(Elf* elf) {
    GElf_Ehdr header;
    if (!gelf_getehdr(elf, &header)) {
        return nullptr;
    }
    GElf_Ehdr without_names = header;
    without_names.e_shstrndx = SHN_UNDEF;
    gelf_update_ehdr(elf, &without_names);
    Dwarf_CFI* table = dwarf_getcfi_elf(elf);
    gelf_update_ehdr(elf, &header);
    return table ? table : dwarf_getcfi_elf(elf);
}

FramePointer frame_at(Dwarf_CFI* table, uint64_t address) {
    Dwarf_Frame* frame = nullptr;
    const bool found = table && dwarf_cfi_addrframe(table, address, &frame) == 0;
    return {found ? frame : nullptr, std::free};
}

Expression to_expression(const Dwarf_Op* operations, size_t count) {
    Expression expression;
    for (const Dwarf_Op& operation : std::span(operations, count)) {
        expression.push_back({operation.atom, operation.number, operation.number2});
    }
    return expression;
}

// libdw gives a location; we keep the common case as an offset, and the rest as a value.
void add_register(Rule& rule, uint8_t number, const Dwarf_Op* location, size_t count,
                  const Arch& arch) {
    if (location[0].atom == DW_OP_call_frame_cfa &&
        (count == 1 || (count == 2 && location[1].atom == DW_OP_plus_uconst))) {
        rule.saved.push_back({number, count == 2 ? static_cast<int64_t>(location[1].number) : 0});
        return;
    }
    Expression value;
    if (location[0].atom == DW_OP_regx) {
        value = {{DW_OP_bregx, location[0].number, 0}};
    } else if (location[count - 1].atom == DW_OP_stack_value) {
        value = to_expression(location, count - 1);
    } else {
        value = to_expression(location, count);
        value.push_back({DW_OP_deref});
    }
    // That goes without saying.
    if (number != arch.sp || value != Expression{{DW_OP_call_frame_cfa}}) {
        rule.computed.push_back({number, std::move(value)});
    }
}

std::optional<Rule> to_rule(Dwarf_Frame* frame, const Arch& arch, bool is_signal) {
    Rule rule{.link = is_signal ? Rule::Link::kSignal : Rule::Link::kCall};
    for (unsigned number = 0; number <= arch.pc; ++number) {
        Dwarf_Op room[3];
        Dwarf_Op* location = nullptr;
        size_t count = 0;
        const unsigned column = number == arch.pc ? arch.return_column : number;
        if (dwarf_frame_register(frame, static_cast<int>(column), room, &location, &count) != 0) {
            return std::nullopt;
        }
        if (count != 0) {
            add_register(rule, number, location, count, arch);
        } else if (column != number && !location) {
            rule.computed.push_back({static_cast<uint8_t>(number), {{DW_OP_bregx, column, 0}}});
        } else if (number == arch.pc) {
            // An undefined return address marks the outermost frame.
            return Rule::end(location ? Ending::kComplete : Ending::kBadFrame);
        }
    }
    Dwarf_Op* cfa = nullptr;
    size_t count = 0;
    if (dwarf_frame_cfa(frame, &cfa, &count) != 0 || count == 0) {
        return std::nullopt;
    }
    if (count == 1 && cfa->atom == DW_OP_bregx && cfa->number <= arch.pc) {
        rule.cfa_register = cfa->number;
        rule.cfa_offset = static_cast<int64_t>(cfa->number2);
    } else {
        rule.cfa = to_expression(cfa, count);
    }
    return rule;
}

// A PLT's CFA is a formula of the address. For one address it is a plain offset, as BPF needs.
void fold_plt_rule(Row& row, uint64_t address, const Arch& arch) {
    if (std::ranges::count(row.rule.cfa, DW_OP_breg0 + arch.pc, &Operation::code) == 0) {
        return;
    }
    Registers registers;
    registers.set(arch.pc, address);
    registers.set(arch.sp, 0);
    if (const auto offset = evaluate(row.rule.cfa, registers, {}, std::nullopt)) {
        row.rule.cfa.clear();
        row.rule.cfa_register = arch.sp;
        row.rule.cfa_offset = static_cast<int64_t>(*offset);
        row.start = address;
        row.end = address + 1;
    }
}

}  // namespace

uint64_t entry_point_of(Elf* elf) {
    GElf_Ehdr header;
    return gelf_getehdr(elf, &header) ? header.e_entry : 0;
}

EhFrame::EhFrame(Elf* elf, const Arch& arch)
    : arch_(arch), table_(noting_shortage_in([elf] { return open_table(elf); }), dwarf_cfi_end) {}

std::optional<Row> EhFrame::row_at(ecap::ElfAddress address) const {
    return noting_shortage_in([&] { return read_row(ecap::raw(address)); });
}

std::optional<Row> EhFrame::read_row(uint64_t address) const {
    const FramePointer frame = frame_at(table_.get(), address);
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    bool is_signal = false;
    if (!frame ||
        dwarf_frame_info(frame.get(), &start, &end, &is_signal) !=
            static_cast<int>(arch_.return_column) ||
        end <= address) {
        return std::nullopt;
    }
    std::optional<Rule> rule = to_rule(frame.get(), arch_, is_signal);
    if (!rule) {
        return std::nullopt;
    }
    // After DW_CFA_restore_state libdw reports too early a start. It is true only if the row that
    // begins there ends where this one does.
    Dwarf_Addr end_from_start = 0;
    if (start < address) {
        if (const FramePointer first = frame_at(table_.get(), start)) {
            dwarf_frame_info(first.get(), nullptr, &end_from_start, nullptr);
        }
    }
    Row row{std::move(*rule), end_from_start == end ? start : address, end};
    fold_plt_rule(row, address, arch_);
    return row;
}

}  // namespace erecord
