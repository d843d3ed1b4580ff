#pragma once

#include <tsl/robin_map.h>
#include <tsl/robin_set.h>

#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <vector>

#include "record/stack/infer/budget.h"
#include "record/stack/infer/callees.h"
#include "record/stack/infer/far_jumps.h"
#include "record/stack/infer/function.h"
#include "record/stack/infer/imports.h"
#include "record/stack/infer/sweep.h"

namespace erecord::infer {

// Finds the functions of one stretch of code as addresses in them are asked for, and keeps their
// rules.
class FunctionFinder {
public:
    struct Found {
        const Rule* rule = nullptr;
        uint64_t start = 0;
        uint64_t end = 0;
        // That of its function.
        uint64_t entry = 0;
        // Otherwise only its calls show that it starts there.
        bool returns = false;
    };

    // The bytes and the references must outlive it.
    FunctionFinder(const MachineCode& text, const Arch& arch, Imports& imports)
        : code_(text, arch), callees_(code_, imports), far_jumps_(code_, callees_) {}

    // Null where the code does not tell within so many instructions. Those used are charged.
    const Found* find(uint64_t address, int64_t most_instructions, Budget& budget);
    // The same, from what has been found so far.
    const Found* known(uint64_t address) const;
    // As that of Callees.
    bool may_lead_to(uint64_t target, uint64_t entry, uint64_t address, Budget& budget);

    const MachineCode& text() const { return code_.text; }
    size_t entries() const {
        return rows_.size() + tried_.size() + given_up_.size() + callees_.entries() +
               far_jumps_.entries();
    }

private:
    // What has come of taking an address for an entry.
    struct Tried {
        Function::Verdict verdict = Function::Verdict::kRefuted;
        bool has_table_jump = false;
        bool has_telling_call = false;
        uint64_t end = 0;
    };
    // Code without rules that leads up to an address.
    struct Gap {
        // Of its runs. The second also has each address that follows a call.
        std::vector<uint64_t> runs, pieces;
        // The entry of the function whose code it follows, or 0.
        uint64_t neighbour = 0;
    };

    bool resolve(uint64_t address, int detours);
    void search_around(uint64_t address, uint64_t run);
    void search_for_jumps_to(uint64_t address, int detours);
    bool search_before(uint64_t address, uint64_t reach);
    bool search_on(uint64_t end, uint64_t address, bool may_be_case);
    Gap gap_before(uint64_t address);
    bool is_run_into(const Sweep::Start& start);

    Tried try_entry(uint64_t entry, int tail_calls = 0);
    void adopt(uint64_t entry, std::span<const uint64_t> starts, Function::Proof proof);
    void keep(const Function& function, uint64_t entry);

    Code code_;
    Callees callees_;
    FarJumps far_jumps_;
    std::set<Rule> rules_;
    // By their ends.
    std::map<uint64_t, Found> rows_;
    tsl::robin_map<uint64_t, Tried> tried_;
    // The starts of pieces, as the rest of one would fail as slowly.
    tsl::robin_set<uint64_t> given_up_;
};

}  // namespace erecord::infer
