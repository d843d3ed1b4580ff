#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "format/base/error.h"
#include "report/annotate/decode/instruction_set.h"

namespace ereport {

// LLVM's, as no smaller library knows the atomic and vector instructions of both CPUs. It is loaded
// only by the runs that show instructions.
class Disassembler {
public:
    // Why there can be none. It loads the library.
    static std::optional<ecap::Error> problem();

    // Throws problem(), and where the library was built without this CPU.
    Disassembler(const InstructionSet& set, bool in_intel_syntax);

    // All of `code`, which lies at `address`.
    std::vector<Instruction> decode(std::string_view code, uint64_t address) const;

private:
    const InstructionSet& set_;
    std::unique_ptr<void, void (*)(void*)> context_;
};

}  // namespace ereport
