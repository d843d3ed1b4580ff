#include "record/stack/unwind/unwind_table.h"

#include <algorithm>
#include <cerrno>

#include "record/model/ending.h"
#include "record/system/shortage_watch.h"

namespace erecord {
namespace {

uint16_t clamped(uint64_t bytes) {
    return std::min<uint64_t>(bytes, UINT16_MAX);
}

}  // namespace

std::string_view UnwindTable::code(ecap::FileOffset offset) const {
    const std::string_view bytes = image_.bytes();
    return bytes.substr(std::min<uint64_t>(ecap::raw(offset), bytes.size()));
}

UnwindTable::Entry& UnwindTable::learn(ecap::FileOffset offset) {
    const std::optional<ecap::ElfAddress> elf_address = module_.to_elf_address(offset);
    if (!elf_address) {
        return passing_ = {};
    }
    const uint64_t address = ecap::raw(*elf_address);
    auto known = rows_by_end_.upper_bound(address);
    if (known == rows_by_end_.end() || known->second.start > address) {
        // libdw gives no row where it could not allocate.
        errno = 0;
        std::optional<Row> row =
            rows_->row_at(*elf_address, {image_.bytes(), offset, *elf_address});
        if (note_shortage(errno) || !image_.is_intact()) {
            static const Rule kUnreadable = Rule::end(Ending::kFileUnreadable);
            return passing_ = {{&kUnreadable}};
        }
        if (!row) {
            return spans_[ecap::raw(offset)] = {};
        }
        const auto rule = rules_.insert(std::move(row->rule)).first;
        known = rows_by_end_.insert_or_assign(row->end, KnownRow{row->start, &*rule}).first;
    }
    const auto& [end, row] = *known;
    return spans_[ecap::raw(offset)] = {
               {row.rule, true, clamped(address - row.start), clamped(end - address - 1)}};
}

UnwindTable* UnwindTables::open(Binary& binary) {
    // libelf and libdw tell of a failed allocation in no other way.
    errno = 0;
    std::unique_ptr<RowSource> rows = open_rows_(binary);
    if (rows && !note_shortage(errno)) {
        binary.set_tables(
            std::make_unique<UnwindTable>(*binary.image(), binary.description(), std::move(rows)));
    }
    return static_cast<UnwindTable*>(binary.tables());
}

}  // namespace erecord
