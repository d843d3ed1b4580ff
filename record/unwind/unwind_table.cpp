#include "record/unwind/unwind_table.h"

#include <gelf.h>

#include <algorithm>

#include "record/unwind/go_rules.h"

namespace erecord {
namespace {

// The dynamic loader's entry code has no unwind data, and is no longer than this.
constexpr uint64_t kEntryCodeBytes = 80;

uint16_t clamped(uint64_t bytes) {
    return std::min<uint64_t>(bytes, UINT16_MAX);
}

}  // namespace

UnwindTable::UnwindTable(const ElfImage& image, const ecap::Module& module)
    : image_(image),
      module_(module),
      abi_(gelf_getclass(image.elf()) == ELFCLASS32 ? kI386 : kX86_64),
      go_(ecap::GoTable::open(image.elf())),
      eh_frame_(image.elf(), abi_) {
    GElf_Ehdr header;
    if (gelf_getehdr(image.elf(), &header)) {
        entry_point_ = header.e_entry;
    }
}

std::string_view UnwindTable::code(ecap::FileOffset offset) const {
    const std::string_view bytes = image_.bytes();
    return bytes.substr(std::min<uint64_t>(ecap::raw(offset), bytes.size()));
}

std::optional<Row> UnwindTable::read_row(ecap::FileOffset offset, ecap::ElfAddress address) const {
    if (const auto layout = go_ ? go_->frame_layout(address) : std::nullopt) {
        return go_row(*layout, address, code(offset), abi_);
    }
    if (auto row = eh_frame_.row_at(address)) {
        return row;
    }
    // Entry code that has unwind data has answered above, and what follows it is something else.
    const uint64_t at = ecap::raw(address);
    if (entry_point_ && at - entry_point_ < kEntryCodeBytes &&
        !eh_frame_.row_at(ecap::ElfAddress{entry_point_})) {
        const std::string_view entry =
            code(ecap::FileOffset{ecap::raw(offset) - (at - entry_point_)});
        // Entry code never sets up a frame, so a prologue starts another function.
        if (entry.substr(0, at - entry_point_ + 4).find("\x55\x48\x89\xe5") == entry.npos) {
            return Row{Rule::end(Ending::kComplete), at, at + 1};
        }
    }
    return std::nullopt;
}

RuleSpan UnwindTable::learn(ecap::FileOffset offset) {
    const std::optional<ecap::ElfAddress> elf_address = module_.to_elf_address(offset);
    if (!elf_address) {
        return {};
    }
    const uint64_t address = ecap::raw(*elf_address);
    auto known = rows_by_end_.upper_bound(address);
    if (known == rows_by_end_.end() || known->second.start > address) {
        std::optional<Row> row = read_row(offset, *elf_address);
        if (!image_.is_intact()) {
            static const Rule kUnreadable = Rule::end(Ending::kFileUnreadable);
            return {&kUnreadable};
        }
        if (!row) {
            return spans_[ecap::raw(offset)] = {};
        }
        const uint32_t kernel_rule = row->rule.to_kernel_rule();
        const auto rule = kernel_rules_.try_emplace(std::move(row->rule), kernel_rule).first;
        known = rows_by_end_.insert_or_assign(row->end, KnownRow{row->start, &*rule}).first;
    }
    const auto& [end, row] = *known;
    return spans_[ecap::raw(offset)] = {&row.rule->first, row.rule->second,
                                        clamped(address - row.start), clamped(end - address - 1)};
}

}  // namespace erecord
