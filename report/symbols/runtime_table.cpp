#include "report/symbols/runtime_table.h"

#include <fmt/format.h>

namespace ereport {
namespace {

Warning unreadable(std::string_view path, std::string_view part) {
    return {fmt::format("the Go {} of {} cannot be read, so frames or lines may be missing", part,
                        path),
            "the file is damaged, or is from a Go release that is newer than this ereport"};
}

}  // namespace

std::optional<RuntimeTable> RuntimeTable::open(const ElfFile& file,
                                               std::vector<Warning>& warnings) {
    RuntimeTable opened;
    opened.table_ = ecap::GoTable::open(file.elf());
    if (opened.table_) {
        opened.path_ = file.name();
        return opened;
    }
    if (file.view().section(".gopclntab")) {
        warnings.push_back(unreadable(file.name(), "function table"));
    }
    return std::nullopt;
}

void RuntimeTable::add_frames(ecap::ElfAddress address, std::vector<FrameView>& frames) {
    const std::vector<ecap::GoFrame> found = table_->frames(address);
    for (const ecap::GoFrame& frame : found) {
        frames.push_back(
            {frame.function, frame.function, frame.file, frame.line, frame.start_line});
    }
    lost_frames_ = lost_frames_ || (!found.empty() && found.back().file.empty());
}

void RuntimeTable::add_warnings(std::vector<Warning>& warnings) const {
    if (lost_frames_) {
        warnings.push_back(unreadable(path_, "line or inlining data"));
    }
}

}  // namespace ereport
