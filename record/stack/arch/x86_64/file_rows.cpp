#include "record/stack/arch/x86_64/file_rows.h"

#include <elf.h>

#include <algorithm>

#include "format/base/text.h"
#include "format/elf/elf_view.h"
#include "format/elf/module.h"
#include "record/model/ending.h"
#include "record/stack/arch/x86_64/jump_rules.h"
#include "record/stack/arch/x86_64/pascal_frames.h"
#include "record/stack/unwind/arch.h"
#include "record/stack/unwind/eh_frame.h"
#include "record/stack/unwind/rule.h"

namespace erecord::x86 {

namespace {

// The dynamic loader's entry code has no unwind data, and is no longer than this.
constexpr uint64_t kEntryCodeBytes = 80;

bool may_hold_libc(const ecap::ElfView& view, std::string_view path) {
    const std::string_view name = ecap::file_name_of(path);
    const auto has = [&view](uint32_t type) {
        return std::ranges::count(view.segments(), type, &ecap::ElfSegment::type) != 0;
    };
    // A static program has libc's thread-local variables, and no interpreter.
    return name.starts_with("libc.") || name.starts_with("libc-") ||
           (has(PT_TLS) && !has(PT_INTERP) && name.find(".so") == name.npos);
}

class FileRows final : public RowSource {
public:
    explicit FileRows(const ElfCode& file)
        : arch_(file.arch),
          entry_point_(entry_point_of(file.elf)),
          may_hold_libc_(may_hold_libc(file.view, file.path)),
          eh_frame_(file.elf, file.arch),
          pascal_(file.view) {}

    std::optional<Row> row_at(ecap::ElfAddress address, const SegmentBytes& code) override {
        const uint64_t at = ecap::raw(address);
        if (auto row = eh_frame_.row_at(address)) {
            correct_for_exceptions(*row, at, code.from(row->start), arch_);
            // Looking at every file's code would cost its pages.
            if (may_hold_libc_) {
                correct_for_libc(*row, at, code.from(row->start), arch_);
            }
            return row;
        }
        if (is_entry_code(at, code)) {
            return Row{Rule::end(Ending::kComplete), at, at + 1};
        }
        if (const std::optional<uint64_t> function = pascal_.function_at(at)) {
            return Row{PascalFrames::rule_at(code.from(*function), at - *function), at, at + 1};
        }
        return std::nullopt;
    }

private:
    bool is_entry_code(uint64_t at, const SegmentBytes& code) const {
        // What follows entry code that has unwind data is something else.
        if (!entry_point_ || at - entry_point_ >= kEntryCodeBytes ||
            eh_frame_.row_at(ecap::ElfAddress{entry_point_})) {
            return false;
        }
        // Entry code never sets up a frame, so a prologue starts another function.
        const std::string_view entry = code.from(entry_point_).substr(0, at - entry_point_ + 4);
        return entry.find("\x55\x48\x89\xe5") == entry.npos;
    }

    const Arch& arch_;
    uint64_t entry_point_;
    bool may_hold_libc_;
    EhFrame eh_frame_;
    PascalFrames pascal_;
};

}  // namespace

std::unique_ptr<RowSource> open_rows(const ElfCode& file) {
    return std::make_unique<FileRows>(file);
}

}  // namespace erecord::x86
