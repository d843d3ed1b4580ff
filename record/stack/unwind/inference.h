#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "record/model/mapping.h"
#include "record/stack/unwind/arch.h"
#include "record/stack/unwind/rule.h"

struct Elf;

namespace erecord {

// Works out rules from the machine code of one file. Addresses are as linked.
class FileInference {
public:
    struct Answer {
        // Empty where the code does not tell.
        std::optional<Row> row;
        // Where its function starts.
        uint64_t entry = 0;
        // Otherwise there was no time for it now.
        bool is_final = true;
    };

    virtual ~FileInference() = default;
    virtual Answer row_at(uint64_t address) = 0;
    // Whether a call of `target` may come to the function at `entry`, at `address`, without another
    // call. Both are 0 for code elsewhere.
    virtual bool may_lead_to(uint64_t target, uint64_t entry, uint64_t address) = 0;
    // A measure of its memory.
    virtual size_t entries() const = 0;
};

// Works out rules from machine code, within one budget.
class Inference {
public:
    virtual ~Inference() = default;
    // It and the Elf must outlive the result.
    virtual std::unique_ptr<FileInference> open(Elf* elf, const Arch& arch) = 0;
    // For code without a file. It has no rule where the frame pointer is as good, or nothing is
    // known.
    virtual RuleSpan find_rule(CodeView& code, const Mapping& mapping, const Cursor& frame) = 0;
};

}  // namespace erecord
