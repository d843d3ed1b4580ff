#include "record/process/live/snapshot.h"

#include <fmt/format.h>

#include "record/model/mapping.h"
#include "record/system/files.h"
#include "record/system/proc/procfs.h"

namespace erecord {
namespace {

// A process whose first thread has exited shows its memory only through the other threads.
std::string read_maps(uint32_t pid) {
    std::string text = read_file(proc_path(pid, "maps"), SIZE_MAX).value_or("");
    if (text.empty()) {
        for (const uint32_t tid : list_numbers(proc_path(pid, "task"))) {
            const auto of_thread =
                read_file(proc_path(pid, fmt::format("task/{}/maps", tid)), SIZE_MAX);
            if (of_thread ? !of_thread->empty() : errno == EACCES) {
                return of_thread.value_or("");
            }
        }
    }
    return text;
}

// The maps spell a line end as \012, and those four characters the same. A link does not.
void respell(uint32_t pid, MappedRange& range) {
    if (range.path.find("\\012") != std::string::npos) {
        std::string exact = link_target(mapped_file_path(pid, range));
        if (!exact.empty()) {
            range.path = std::move(exact);
        }
    }
}

}  // namespace

Snapshot read_snapshot(uint32_t pid) {
    Snapshot snapshot{.ranges = parse_maps(read_maps(pid)),
                      .executable = link_target(proc_path(pid, "exe"))};
    for (MappedRange& range : snapshot.ranges) {
        respell(pid, range);
    }
    snapshot.status = read_status(pid);
    return snapshot;
}

std::vector<uint64_t> find_named_mappings(uint32_t pid, std::string_view word) {
    std::vector<uint64_t> starts;
    const std::string maps = read_maps(pid);
    for (std::string_view rest = maps; !rest.empty();) {
        if (const std::string_view line = take_until(rest, '\n'); line.find(word) != line.npos) {
            starts.push_back(to_number(line, 16));
        }
    }
    return starts;
}

}  // namespace erecord
