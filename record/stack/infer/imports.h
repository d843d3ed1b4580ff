#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "format/elf/elf_view.h"
#include "record/stack/unwind/effect.h"

namespace erecord::infer {

// The functions that a file calls through slots which the loader fills.
class Imports {
public:
    static constexpr uint64_t kUnknown = 0;
    static constexpr uint64_t kNeverReturns = 1;

    // The view must outlive it. Null for code without a file.
    explicit Imports(const ecap::ElfView* file) : file_(file) {}

    std::optional<uint64_t> slot_of_stub(const MachineCode& text, uint64_t address) const;
    // The address of the file's own function, or one of those constants.
    uint64_t find(uint64_t slot);

private:
    void read();

    const ecap::ElfView* file_;
    // Sorted by slot.
    std::optional<std::vector<std::pair<uint64_t, uint64_t>>> known_;
};

}  // namespace erecord::infer
