#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "record/stack/infer/budget.h"
#include "record/stack/unwind/code_view.h"
#include "record/stack/unwind/cursor.h"

namespace erecord::infer {

// The rules of code that has no file. It may change at any time, so a rule is used only while the
// bytes around it are those that it was made from.
class GeneratedCode {
public:
    // The budget must outlive it.
    explicit GeneratedCode(Budget& budget) : budget_(budget) {}

    // As that of Inference.
    RuleSpan find_rule(CodeView& code, const Mapping& mapping, const Cursor& frame);

    // Whether code has been found replaced since the last call.
    bool take_sign_of_change() { return std::exchange(has_changed_, false); }

private:
    // A process's serial, and an address.
    using Place = std::pair<uint64_t, uint64_t>;
    struct Known {
        uint64_t start = 0;
        // Null where the analysis has found none.
        const Rule* rule = nullptr;
        bool is_linked = false;
        uint64_t checked_from = 0;
        std::string checked;
    };

    const Known* analyse(CodeView& code, const Mapping& mapping, const Arch& arch,
                         uint64_t address);
    static bool is_unchanged(CodeView& code, const Known& known, const Cursor& frame);

    Budget& budget_;
    // Walks point at them, so they stay.
    std::set<Rule> rules_;
    // By their ends.
    std::map<Place, Known> known_;
    // By a mapping's start: for how many addresses in a row its analysis has been of no use.
    std::map<Place, uint32_t> wasted_;
    bool has_changed_ = false;
};

}  // namespace erecord::infer
