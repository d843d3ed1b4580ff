#pragma once

#include <memory>
#include <optional>

#include "format/elf/module.h"
#include "record/stack/unwind/arch.h"
#include "record/stack/unwind/row_source.h"
#include "record/stack/unwind/rule.h"

struct Elf;
struct Dwarf_CFI_s;

namespace erecord {

// 0 for a file that has none.
uint64_t entry_point_of(Elf* elf);

// A file's .eh_frame, read a row at a time. The Elf must outlive it.
class EhFrame final : public RowSource {
public:
    EhFrame(Elf* elf, const Arch& arch);

    std::optional<Row> row_at(ecap::ElfAddress address) const;
    std::optional<Row> row_at(ecap::ElfAddress address, const SegmentBytes&) override {
        return row_at(address);
    }

private:
    std::optional<Row> read_row(uint64_t address) const;

    const Arch& arch_;
    std::unique_ptr<Dwarf_CFI_s, int (*)(Dwarf_CFI_s*)> table_;
};

}  // namespace erecord
