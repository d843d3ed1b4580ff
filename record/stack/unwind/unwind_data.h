#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "record/process/elf_image.h"
#include "record/stack/unwind/eh_frame.h"
#include "record/stack/unwind/row_source.h"
#include "record/stack/unwind/sframe.h"

namespace erecord {

// All the unwind rows that a file's makers have written down: .eh_frame, and where that is silent,
// .debug_frame, also that of its debug file, and .sframe.
class UnwindData {
public:
    explicit UnwindData(const ElfCode& file);
    UnwindData(const UnwindData&) = delete;
    UnwindData& operator=(const UnwindData&) = delete;
    ~UnwindData();

    const EhFrame& eh_frame() const { return eh_frame_; }
    // From the other two. The first call opens them.
    std::optional<Row> other_row_at(ecap::ElfAddress address);

private:
    void open_others();

    Elf* elf_;
    const Arch& arch_;
    EhFrame eh_frame_;
    std::function<std::unique_ptr<ElfImage>()> open_debug_file_;
    bool has_opened_others_ = false;
    std::unique_ptr<ElfImage> recast_;
    std::optional<EhFrame> debug_frame_;
    std::optional<Sframe> sframe_;
};

}  // namespace erecord
