#pragma once

#include <tsl/robin_map.h>

#include <cstdint>

#include "record/stack/infer/code.h"
#include "record/stack/infer/imports.h"

namespace erecord::infer {

// What becomes of calls.
class Callees {
public:
    enum class Returns : uint8_t {
        // Also without a call of its own on the way, so it may need no aligned stack.
        kAsLeaf,
        kYes,
        kPerhaps,
        kNever,
    };

    // The references must outlive it.
    Callees(Code& code, Imports& imports) : code_(code), imports_(imports) {}

    Returns returns(const Effect& call) { return returns(call, 0); }
    // Whether the next instruction may follow any such one.
    bool goes_on_after(const Effect& effect) {
        return effect.goes_to_next() &&
               (effect.flow != Effect::Flow::kCall || returns(effect) != Returns::kNever);
    }
    // Whether what is called at `target` may come to either address without another call.
    bool may_lead_to(uint64_t target, uint64_t entry, uint64_t address);

    size_t entries() const { return known_.size(); }

private:
    // The function's address, or a constant of Imports.
    uint64_t resolve(const Effect& call);
    Returns returns(const Effect& call, int depth);
    Returns search_for_return(uint64_t entry, std::optional<int> depth);

    Code& code_;
    Imports& imports_;
    tsl::robin_map<uint64_t, Returns> known_;
};

}  // namespace erecord::infer
