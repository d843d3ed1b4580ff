#include "record/stack/runtime/node/stated_rows.h"

#include <utility>

#include "record/stack/runtime/elf_functions.h"
#include "record/stack/unwind/eh_frame.h"

namespace erecord::node {
namespace {

class StatedRows final : public RowSource {
public:
    StatedRows(const ElfCode& file, std::unique_ptr<RowSource> all)
        : text_(range_of_section(file.view, ".text")),
          stated_(file.elf, file.arch),
          all_(std::move(all)) {}

    std::optional<Row> row_at(ecap::ElfAddress address, const SegmentBytes& code) override {
        std::optional<Row> row = all_->row_at(address, code);
        const bool is_kept = !row || row->rule.ending == Ending::kComplete ||
                             !text_.contains(ecap::raw(address)) || stated_.row_at(address);
        return is_kept ? std::move(row) : std::nullopt;
    }

private:
    AddressRange text_;
    EhFrame stated_;
    std::unique_ptr<RowSource> all_;
};

}  // namespace

std::unique_ptr<RowSource> keep_stated_rows(const ElfCode& file, std::unique_ptr<RowSource> rows) {
    return std::make_unique<StatedRows>(file, std::move(rows));
}

}  // namespace erecord::node
