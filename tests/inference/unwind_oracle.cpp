#include "tests/inference/unwind_oracle.h"

#include <dwarf.h>

#include <algorithm>
#include <random>
#include <set>

#include "format/elf/unwind_ranges.h"
#include "record/stack/infer/file_analysis.h"
#include "record/stack/infer/function_finder.h"
#include "record/stack/unwind/eh_frame.h"
#include "tests/inference/opened_file.h"

namespace test {
namespace {

using namespace erecord;
using Flow = Effect::Flow;

// An entry of .eh_frame.
struct Stated {
    uint64_t start = 0;
    std::vector<Row> rows;
    std::set<SavedRegister> slots;
    std::set<std::pair<uint8_t, int64_t>> cfas;
    bool moves_sp = false;

    // Assembly may have an entry, and no directive in it.
    bool is_false() const { return moves_sp && rows.size() == 1; }
};

struct Question {
    uint64_t address;
    uint32_t function, row;
    // By the instructions just before.
    uint64_t popped;
};

// libdw opens a register's expression with the CFA, used or not.
Expression plain(Expression expression) {
    if (expression.size() > 1 && expression[0].code == DW_OP_call_frame_cfa &&
        expression[1].code >= DW_OP_breg0 && expression[1].code <= DW_OP_breg31) {
        expression.erase(expression.begin());
    }
    return expression;
}

// The frame pointer stays where it is, so a rule of another row can vouch for it.
bool has_same_cfa(const Rule& stated, const Rule& found, const Stated& function, const Arch& arch) {
    if (!stated.cfa.empty() || !found.cfa.empty()) {
        return stated.cfa == found.cfa;
    }
    if (stated.cfa_register == found.cfa_register) {
        return stated.cfa_offset == found.cfa_offset;
    }
    return function.cfas.contains({found.cfa_register, found.cfa_offset}) ||
           (found.cfa_register == arch.bp &&
            function.slots.contains({found.cfa_register, -found.cfa_offset}));
}

// For a while, a value is both in its register and in its slot. Compilers may tell of a save late,
// and on some CPUs never tell of a pop.
bool has_same_place(const Rule& stated, const Rule& found, uint8_t number, const Stated& function,
                    uint64_t popped, const Arch& arch) {
    const SavedRegister* stated_slot = stated.find_saved(number);
    const ComputedRegister* stated_way = stated.find_computed(number);
    const bool is_in_place =
        !stated_slot &&
        (!stated_way || stated_way->value == Expression{{DW_OP_bregx, arch.return_column}});
    if (const SavedRegister* slot = found.find_saved(number)) {
        return stated_slot ? *slot == *stated_slot : is_in_place && function.slots.contains(*slot);
    }
    if (const ComputedRegister* way = found.find_computed(number)) {
        return stated_way && plain(stated_way->value) == way->value;
    }
    const bool is_below_stack = stated_slot && stated.cfa_register == arch.sp &&
                                stated_slot->cfa_offset < -stated.cfa_offset;
    return is_in_place || is_below_stack || (popped >> number & 1) != 0;
}

// Empty where nothing differs.
std::string difference(const Rule& stated, const Rule& found, const Stated& function,
                       uint64_t popped, const Arch& arch) {
    if (!has_same_cfa(stated, found, function, arch)) {
        return stated.cfa_register == found.cfa_register && stated.cfa.empty() && found.cfa.empty()
                   ? "the CFA"
                   : "the CFA's register";
    }
    if (!has_same_place(stated, found, arch.pc, function, popped, arch)) {
        return "the return address";
    }
    for (unsigned number = 0; number < arch.pc; ++number) {
        if ((arch.preserved_by_calls & ~found.lost) >> number & 1 &&
            !has_same_place(stated, found, number, function, popped, arch)) {
            return number == arch.bp ? "the frame pointer" : "another register";
        }
    }
    return "";
}

// That of longjmp and setcontext leads to where they jump, by the buffer that they were given.
bool leads_to_caller(const Rule& rule, const Arch& arch) {
    const bool is_buffer = rule.cfa.empty() && rule.cfa_offset == 0 &&
                           arch.is_scratch(rule.cfa_register) && rule.restores(arch.bp);
    return !rule.ending && rule.link == Rule::Link::kCall && !is_buffer;
}

void add_questions(const OpenedFile& file, const EhFrame& table, uint64_t end,
                   std::vector<Stated>& functions, std::vector<Question>& questions) {
    Stated& function = functions.back();
    bool is_run_into = true;
    uint64_t popped = 0;
    for (uint64_t address = function.start; address < end;) {
        const Effect effect = file.arch.effect_at(file.text, address);
        if (function.rows.empty() || function.rows.back().end <= address) {
            Row row =
                table.row_at(ecap::ElfAddress{address}).value_or(Row{Rule::end(Ending::kBadFrame)});
            function.slots.insert(row.rule.saved.begin(), row.rule.saved.end());
            function.cfas.emplace(row.rule.cfa_register, row.rule.cfa_offset);
            function.rows.push_back(std::move(row));
        }
        const Rule& rule = function.rows.back().rule;
        if (leads_to_caller(rule, file.arch) && (is_run_into || effect.flow != Flow::kPadding)) {
            questions.push_back({address, static_cast<uint32_t>(functions.size() - 1),
                                 static_cast<uint32_t>(function.rows.size() - 1), popped});
        }
        is_run_into = effect.flow == Flow::kPadding ? is_run_into : effect.flow <= Flow::kBranch;
        const auto moves = effect.moves();
        function.moves_sp |= rule.cfa_register == file.arch.sp && !moves.empty() &&
                             moves.back().to == file.arch.sp && address + effect.length < end;
        const bool pops = !file.arch.has_link_register() && moves.size() == 2 &&
                          moves[1].kind == Move::Kind::kLoad && moves[1].to < file.arch.pc;
        popped = effect.flow == Flow::kNext
                     ? (popped & ~effect.clobbered) | (pops ? register_bit(moves[1].to) : 0)
                     : 0;
        address += effect.length;
    }
}

}  // namespace

uint64_t Comparison::differ() const {
    uint64_t count = 0;
    for (const auto& [what, addresses] : differing) {
        count += addresses.size();
    }
    return count;
}

Comparison compare_with_eh_frame(const std::string& path) {
    const OpenedFile file(path);
    const EhFrame table(file.image->elf(), file.arch);
    const ecap::ElfSection& section = *file.view.section(".text");
    const ecap::AddressRanges ranges = ecap::read_unwind_ranges(file.view);
    std::vector<Stated> functions;
    std::vector<Question> questions;
    for (const auto& range : ranges.ranges()) {
        if (range.start - section.address < section.size) {
            functions.push_back({range.start});
            add_questions(file, table, range.end, functions, questions);
        }
    }
    // NOLINTNEXTLINE(cert-msc32-c,cert-msc51-cpp): the same order in each run
    std::ranges::shuffle(questions, std::mt19937());

    infer::Imports imports(&file.view);
    infer::FunctionFinder finder(file.text, file.arch, imports);
    Comparison result{questions.size()};
    for (const auto& [address, index, row, popped] : questions) {
        infer::Budget budget;
        const infer::FunctionFinder::Found* found =
            finder.find(address, infer::Budget::kMostForAddress, budget);
        if (!found) {
            result.unanswered.push_back(address);
            continue;
        }
        const Stated& function = functions[index];
        if (const std::string what =
                difference(function.rows[row].rule, *found->rule, function, popped, file.arch);
            !what.empty()) {
            function.is_false() ? void(++result.under_false_table)
                                : result.differing[what].push_back(address);
        }
        result.whole += (found->rule->lost & file.arch.preserved_by_calls) == 0;
        const auto* of_entry = ranges.find(found->entry);
        const bool is_moved_part =
            function.rows[0].rule.cfa_offset != (file.arch.has_link_register() ? 0 : 8);
        result.with_true_start += of_entry && of_entry->start == found->entry &&
                                  (is_moved_part || found->entry == function.start);
    }
    return result;
}

}  // namespace test
