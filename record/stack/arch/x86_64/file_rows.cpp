#include "record/stack/arch/x86_64/file_rows.h"

#include <elf.h>

#include <algorithm>

#include "format/base/text.h"
#include "format/elf/elf_view.h"
#include "format/elf/module.h"
#include "record/model/ending.h"
#include "record/stack/arch/x86_64/jump_rules.h"
#include "record/stack/arch/x86_64/thread_starts.h"
#include "record/stack/unwind/arch.h"
#include "record/stack/unwind/rule.h"
#include "record/stack/unwind/unwind_data.h"

namespace erecord::x86 {

namespace {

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
          stated_(file) {}

    std::optional<Row> row_at(ecap::ElfAddress address, const SegmentBytes& code) override {
        const uint64_t at = ecap::raw(address);
        std::optional<Row> row = stated_.eh_frame().row_at(address);
        if (!row) {
            // What follows entry code that has unwind data is something else.
            if (is_in_entry_code(at, entry_point_, code, arch_) &&
                !stated_.eh_frame().row_at(ecap::ElfAddress{entry_point_})) {
                return Row{Rule::end(Ending::kComplete), at, at + 1};
            }
            // The rows that musl generates for its debug file go on into a new thread.
            const ClonePlace place = place_after_clone(code.from(at - kCloneReachBytes));
            if (place == ClonePlace::kInNewThread) {
                return Row{Rule::end(Ending::kComplete), at, at + 1};
            }
            return place == ClonePlace::kNone ? stated_.other_row_at(address) : std::nullopt;
        }
        correct_for_exceptions(*row, at, code.from(row->start), arch_);
        // Looking at every file's code would cost its pages.
        if (may_hold_libc_) {
            correct_for_libc(*row, at, code.from(row->start), arch_);
        }
        return row;
    }

    bool allows_analysis(ecap::ElfAddress address, const SegmentBytes& code) override {
        return place_after_clone(code.from(ecap::raw(address) - kCloneReachBytes)) ==
               ClonePlace::kNone;
    }

private:
    const Arch& arch_;
    uint64_t entry_point_;
    bool may_hold_libc_;
    UnwindData stated_;
};

}  // namespace

std::unique_ptr<RowSource> open_rows(const ElfCode& file) {
    return std::make_unique<FileRows>(file);
}

}  // namespace erecord::x86
