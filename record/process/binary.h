#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "record/capture/frame.h"
#include "record/unwind/elf_image.h"
#include "record/unwind/go_layout.h"
#include "record/unwind/unwind_table.h"

namespace erecord {

// Code that processes map: one version of one file, the vDSO, or a process's JIT code. Its
// description lasts; the open file and its rules come and go as BinaryCache decides.
class Binary : public CodeModule {
public:
    Binary(ecap::Module description, std::unique_ptr<ElfImage> image,
           const FileVersion& version = {})
        : CodeModule(std::move(description)), version_(version), image_(std::move(image)) {}

    bool is_anonymous() const { return description().kind == ecap::ModuleKind::kAnonymous; }
    // Both are null while the file is closed, and for code that has none.
    const ElfImage* image() const { return image_.get(); }
    UnwindTable* unwind_table() {
        was_used_ = true;
        if (!table_ && image_) {
            table_ = std::make_unique<UnwindTable>(*image_, description());
        }
        return table_.get();
    }
    go_layout go() {
        if (!go_ && image_) {
            go_ = find_go_layout(image_->elf());
        }
        return go_.value_or(go_layout{});
    }

private:
    friend class BinaryCache;

    FileVersion version_;
    int64_t changed_ns_ = 0;
    std::unique_ptr<ElfImage> image_;
    std::unique_ptr<UnwindTable> table_;
    std::optional<go_layout> go_;
    bool was_used_ = true;
    uint64_t last_used_ns_ = 0;
};

}  // namespace erecord
