#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "format/elf/elf_view.h"
#include "format/elf/module.h"
#include "record/process/elf_image.h"
#include "record/stack/unwind/arch.h"
#include "record/stack/unwind/rule.h"

namespace erecord {

// A mapped file, as those who read its code get it. Only `elf` and the function outlast the call.
struct ElfCode {
    Elf* elf;
    const ecap::ElfView& view;
    const Arch& arch;
    std::string_view path;
    // Gives null where the machine has no debug file for it. May be empty.
    std::function<std::unique_ptr<ElfImage>()> open_debug_file;
};

// A file's bytes by link-time address, within one segment.
class SegmentBytes {
public:
    SegmentBytes(std::string_view file, ecap::FileOffset offset, ecap::ElfAddress same_place)
        : file_(file), distance_(ecap::raw(offset) - ecap::raw(same_place)) {}

    std::string_view from(uint64_t address) const {
        return file_.substr(std::min<uint64_t>(address + distance_, file_.size()));
    }

private:
    std::string_view file_;
    uint64_t distance_;
};

// Whatever tells the unwind rules of one file.
class RowSource {
public:
    virtual ~RowSource() = default;
    // Empty where the rule must be inferred.
    virtual std::optional<Row> row_at(ecap::ElfAddress address, const SegmentBytes& code) = 0;
    // False where that takes the sample, or the code does not keep to the C conventions.
    virtual bool allows_analysis(ecap::ElfAddress /*address*/, const SegmentBytes& /*code*/) {
        return true;
    }
};

}  // namespace erecord
