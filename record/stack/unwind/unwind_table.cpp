#include "record/stack/unwind/unwind_table.h"

#include <algorithm>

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
    const std::optional<ecap::ElfAddress> elf_address =
        binary_.description().to_elf_address(offset);
    if (!elf_address) {
        return passing_ = {};
    }
    const uint64_t address = ecap::raw(*elf_address);
    auto known = rows_by_end_.upper_bound(address);
    if (known == rows_by_end_.end() || known->second.start > address) {
        // libdw gives no row where it could not allocate.
        const ShortageWatch shortage;
        std::optional<Row> row =
            rows_->row_at(*elf_address, {image_.bytes(), offset, *elf_address});
        const bool had_shortage = shortage.error_number() != 0;
        FileInference::Answer inferred;
        if (!row && !had_shortage && analyses(offset)) {
            inferred = inference_->row_at(address);
            row = std::move(inferred.row);
        }
        if (had_shortage || !image_.is_intact()) {
            static const Rule kUnreadable = Rule::end(Ending::kFileUnreadable);
            return passing_ = {{&kUnreadable}};
        }
        if (!row) {
            static const Rule kNotYet = Rule::end(Ending::kNoUnwindData);
            return inferred.is_final ? spans_[ecap::raw(offset)] = {} : passing_ = {{&kNotYet}};
        }
        if (row->rule.is_inferred) {
            const uint64_t to_offset = ecap::raw(offset) - address;
            binary_.note_inferred(row->start + to_offset, row->end + to_offset,
                                  inferred.entry + to_offset);
        }
        const auto rule = rules_.insert(std::move(row->rule)).first;
        known = rows_by_end_.insert_or_assign(row->end, KnownRow{row->start, &*rule}).first;
    }
    const auto& [end, row] = *known;
    return spans_[ecap::raw(offset)] = {
               {row.rule, true, clamped(address - row.start), clamped(end - address - 1)}};
}

const Rule* UnwindTable::find_signal_frame(ecap::FileOffset offset) {
    if (!spans_.contains(ecap::raw(offset))) {
        const auto address = binary_.description().to_elf_address(offset);
        if (!address || !rows_->row_at(*address, {image_.bytes(), offset, *address})) {
            return nullptr;
        }
    }
    const Rule* rule = find(offset).rule;
    return rule && rule->link == Rule::Link::kSignal ? rule : nullptr;
}

bool UnwindTable::analyses(ecap::FileOffset offset) {
    const std::optional<ecap::ElfAddress> address = binary_.description().to_elf_address(offset);
    return inference_ && address &&
           rows_->allows_analysis(*address, {image_.bytes(), offset, *address});
}

bool UnwindTable::may_lead_to(ecap::FileOffset target, std::optional<ecap::FileOffset> frame) {
    const auto linked = [this](std::optional<uint64_t> offset) {
        return offset ? ecap::raw(binary_.description()
                                      .to_elf_address(ecap::FileOffset{*offset})
                                      .value_or(ecap::ElfAddress{}))
                      : 0;
    };
    const std::optional<uint64_t> offset = frame ? std::optional(ecap::raw(*frame)) : std::nullopt;
    return inference_ &&
           inference_->may_lead_to(linked(ecap::raw(target)),
                                   linked(offset ? binary_.find_inferred(*offset) : std::nullopt),
                                   linked(offset));
}

UnwindTable* UnwindTables::open(Binary& binary) {
    const ShortageWatch shortage;
    std::unique_ptr<UnwindTable> table = noting_shortage_in([&] { return open_(binary); });
    if (table && shortage.error_number() == 0) {
        binary.set_tables(std::move(table));
    }
    return static_cast<UnwindTable*>(binary.tables());
}

}  // namespace erecord
