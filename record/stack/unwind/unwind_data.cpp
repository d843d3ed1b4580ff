#include "record/stack/unwind/unwind_data.h"

#include <string>
#include <utility>

#include "record/stack/unwind/debug_frame.h"
#include "record/system/shortage_watch.h"

namespace erecord {
namespace {

// Of all files' .debug_frame. Past that, rules are inferred.
constexpr size_t kMostHeldBytes = 32 << 20;
size_t held_bytes = 0;

}  // namespace

UnwindData::UnwindData(const ElfCode& file)
    : elf_(file.elf),
      arch_(file.arch),
      eh_frame_(file.elf, file.arch),
      open_debug_file_(file.open_debug_file) {}

UnwindData::~UnwindData() {
    held_bytes -= recast_ ? recast_->bytes().size() : 0;
}

std::optional<Row> UnwindData::other_row_at(ecap::ElfAddress address) {
    if (!has_opened_others_) {
        const ShortageWatch shortage;
        open_others();
        has_opened_others_ = shortage.error_number() == 0;
    }
    const std::optional<Row> row = debug_frame_ ? debug_frame_->row_at(address) : std::nullopt;
    return !row && sframe_ ? sframe_->row_at(ecap::raw(address)) : row;
}

void UnwindData::open_others() {
    debug_frame_.reset();
    held_bytes -= recast_ ? std::exchange(recast_, nullptr)->bytes().size() : 0;
    const ecap::ElfView view = noting_shortage_in([this] { return ecap::ElfView(elf_); });
    sframe_.emplace(view, arch_);
    // Free Pascal's miscounts pushes and omits epilogues.
    if (view.section(".fpcdata")) {
        return;
    }
    std::string recast = noting_shortage_in([&] { return recast_debug_frame(view); });
    if (const auto debug_file = recast.empty() && open_debug_file_ ? open_debug_file_() : nullptr) {
        recast = noting_shortage_in(
            [&] { return recast_debug_frame(ecap::ElfView(debug_file->elf())); });
        recast = debug_file->is_intact() ? std::move(recast) : "";
    }
    const bool has_room = recast.size() <= kMostHeldBytes - held_bytes;
    if (!recast.empty() && has_room) {
        recast_ = noting_shortage_in([&] { return ElfImage::hold(std::move(recast)); });
    }
    if (recast_) {
        held_bytes += recast_->bytes().size();
        debug_frame_.emplace(recast_->elf(), arch_);
    }
}

}  // namespace erecord
