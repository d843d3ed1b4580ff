#include "record/stack/runtime/node/builtin_rows.h"

#include <utility>

#include "record/stack/runtime/elf_functions.h"

namespace erecord::node {
namespace {

class BuiltinRows final : public RowSource {
public:
    BuiltinRows(const ElfCode& file, std::unique_ptr<RowSource> rows)
        : text_(range_of_section(file.view, ".text")), rows_(std::move(rows)) {}

    std::optional<Row> row_at(ecap::ElfAddress address, const SegmentBytes& code) override {
        return rows_->row_at(address, code);
    }
    bool allows_analysis(ecap::ElfAddress address, const SegmentBytes& code) override {
        return !text_.contains(ecap::raw(address)) && rows_->allows_analysis(address, code);
    }

private:
    AddressRange text_;
    std::unique_ptr<RowSource> rows_;
};

}  // namespace

std::unique_ptr<RowSource> spare_builtins(const ElfCode& file, std::unique_ptr<RowSource> rows) {
    return std::make_unique<BuiltinRows>(file, std::move(rows));
}

}  // namespace erecord::node
