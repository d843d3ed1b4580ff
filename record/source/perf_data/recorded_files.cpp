#include "record/source/perf_data/recorded_files.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <utility>

#include "format/base/limits.h"
#include "format/elf/elf_identity.h"
#include "record/process/elf_image.h"
#include "record/source/perf_data/same_machine.h"
#include "record/system/clock.h"
#include "record/system/files.h"

namespace erecord {
namespace {

// No real device has this number.
constexpr uint64_t kRecordedDevice = UINT64_MAX;
// Segments are mapped from a page's start, and pages have from 4 to 64 KiB.
constexpr uint64_t kSmallestPage = 4 << 10;
constexpr uint64_t kLargestPage = 64 << 10;

std::optional<FoundFile> find_regular_file(const std::string& path) {
    FoundFile found{open_file(path, O_PATH)};
    return found.path_fd && ::fstat(found.path_fd.get(), &found.status) == 0 &&
                   S_ISREG(found.status.st_mode)
               ? std::optional(std::move(found))
               : std::nullopt;
}

// A debug file keeps the address and size of the code, and a mapping of just that size is all of
// it.
std::vector<ecap::LoadSegment> infer_segments(const std::vector<ecap::LoadSegment>& debug,
                                              const MappedRange& range) {
    for (uint64_t page = kSmallestPage; debug.size() == 1 && page <= kLargestPage; page *= 4) {
        const uint64_t lead = raw(debug[0].address) % page;
        if ((lead + debug[0].size + page - 1) / page * page == range.end - range.start &&
            range.start % page == 0 && range.file_offset % page == 0) {
            return {{ecap::FileOffset{range.file_offset + lead}, debug[0].address, debug[0].size}};
        }
    }
    return {};
}

// A copy of the file has a later date. But perf's clock, on this machine, is nearly the one that
// has run since the boot.
uint64_t latest_start_of(const ecap::perf::Description& file, const ecap::perf::Survey& survey,
                         uint64_t written_unix_ns) {
    if (file.clock) {
        return file.clock->unix_ns + (survey.first_ns - file.clock->event_ns);
    }
    constexpr uint64_t kTimePerDrift = 5000;
    const uint64_t by_date = written_unix_ns - (survey.last_ns - survey.first_ns);
    const uint64_t by_boot = now_ns(CLOCK_REALTIME) - now_ns(CLOCK_MONOTONIC_RAW) +
                             survey.first_ns + survey.first_ns / kTimePerDrift + kSecond;
    return survey.first_ns != 0 ? std::min(by_date, by_boot) : by_date;
}

}  // namespace

RecordedFiles::RecordedFiles(const ecap::perf::Description& file, const ecap::perf::Survey& survey,
                             uint64_t written_unix_ns, BuildSearch search)
    : description_(file),
      survey_(survey),
      written_unix_ns_(written_unix_ns),
      latest_start_unix_ns_(latest_start_of(file, survey, written_unix_ns)),
      is_from_here_(may_be_from_here(file)),
      search_(std::move(search)) {}

// perf reads those of its table from the paths, when the recording is over.
std::string RecordedFiles::build_id_of(const ecap::perf::Map& map) const {
    if (!map.build_id.empty()) {
        return std::string(map.build_id);
    }
    const auto listed = description_.build_ids.find(map.path);
    return listed != description_.build_ids.end() && listed->second.size() == 1 &&
                   !survey_.reused_paths.contains(map.path)
               ? *listed->second.begin()
               : "";
}

// As far as the file that is at its path here shows.
bool RecordedFiles::was_replaced(const ecap::perf::Map& map, uint64_t mapped_ns) const {
    const auto found = map.build_id.empty() && is_from_here_
                           ? find_regular_file(std::string(map.path))
                           : std::nullopt;
    if (!found) {
        return false;
    }
    const FileVersion version = FileVersion::of(found->status);
    // perf's cache takes a link to a file, which counts as a change.
    const uint64_t when_ns =
        version.inode == map.inode ? version.modified_ns : changed_ns(found->status);
    if (when_ns <= latest_start_unix_ns_ + mapped_ns) {
        return false;
    }
    const std::string listed = build_id_of(map);
    if (listed.empty()) {
        return true;
    }
    // Did perf, as it ended, read the successor?
    constexpr uint64_t kEndingNs = 5 * kSecond;
    const uint64_t end_unix_ns = latest_start_unix_ns_ + (survey_.last_ns - survey_.first_ns);
    const auto image = when_ns <= std::min(written_unix_ns_, end_unix_ns + kEndingNs)
                           ? ElfImage::map(found->open(), version)
                           : nullptr;
    return image && ecap::read_identity(image->elf()).build_id == listed;
}

MappedRange RecordedFiles::to_range(ecap::perf::Map map, uint64_t mapped_ns) {
    // It is another than that of 64-bit programs, and only perf has a copy.
    const bool is_narrow_vdso = map.path == "[vdso]" && map.start <= UINT32_MAX;
    map.path = is_narrow_vdso ? "[vdso32]" : map.path;
    MappedRange range{map.start, map.end, map.file_offset};
    range.path = map.path;
    // The kernel's names for memory without a file start with two slashes, or with a bracket.
    if (is_narrow_vdso || (map.path.starts_with('/') && !map.path.starts_with("//") &&
                           (!map.path.starts_with("/memfd:") || !build_id_of(map).empty()))) {
        File file = was_replaced(map, mapped_ns)
                        ? File{range.path}
                        : File{range.path, build_id_of(map), map.inode, map.inode_generation};
        const auto [known, is_new] = numbers_.try_emplace(std::move(file), by_number_.size() + 1);
        if (is_new) {
            by_number_.push_back(&known->first);
        }
        range.device = kRecordedDevice;
        range.inode = known->second;
    }
    return range;
}

const RecordedFiles::File* RecordedFiles::file_of(const MappedRange& range) const {
    return range.device == kRecordedDevice ? by_number_.at(range.inode - 1) : nullptr;
}

const BuildFiles& RecordedFiles::files_of(const File& file) {
    const auto [build, is_new] = builds_.try_emplace(file.build_id);
    if (is_new) {
        build->second = search_({.path = file.path, .identity = {file.build_id}});
    }
    return build->second;
}

// A linker's new file often gets the old one's inode, but not its generation.
std::optional<FoundFile> RecordedFiles::find_by_inode(const File& file) const {
    std::optional<FoundFile> found = find_regular_file(file.path);
    if (!found || found->status.st_ino != file.inode ||
        std::cmp_greater(changed_ns(found->status), written_unix_ns_)) {
        return std::nullopt;
    }
    // The kernel writes only an int, whatever the request's size says.
    uint64_t generation = 0;
    const bool is_other = file.inode_generation != 0 &&
                          ::ioctl(found->open().get(), FS_IOC_GETVERSION, &generation) == 0 &&
                          generation != file.inode_generation;
    return is_other ? std::nullopt : std::move(found);
}

std::optional<FoundFile> RecordedFiles::find(const MappedRange& range) {
    const File* file = file_of(range);
    if (!file) {
        // It was found before, and has been closed to make room.
        const auto known = found_paths_.find({range.device, range.inode});
        return known != found_paths_.end() ? find_regular_file(known->second) : std::nullopt;
    }
    const bool has_id = !file->build_id.empty();
    const std::string& path = has_id ? files_of(*file).code_path : file->path;
    std::optional<FoundFile> found = has_id ? find_regular_file(path) : find_by_inode(*file);
    if (found) {
        found_paths_[{found->status.st_dev, found->status.st_ino}] = path;
    }
    return found;
}

ecap::Module RecordedFiles::describe_absent(const MappedRange& range) const {
    const File* file = file_of(range);
    const auto build = file ? builds_.find(file->build_id) : builds_.end();
    if (build == builds_.end()) {
        return {};
    }
    return {.identity = {build->first},
            .segments = infer_segments(build->second.debug_segments, range)};
}

ecap::UniqueFd RecordedFiles::open_debug_file(const std::string& build_id) const {
    const auto build = builds_.find(build_id);
    const auto found = find_regular_file(
        (build != builds_.end() ? build->second : search_({.identity = {build_id}})).debug_path);
    return found ? found->open() : ecap::UniqueFd();
}

std::string RecordedFiles::read_vdso() const {
    const std::string build_id = build_id_of({.path = "[vdso]"});
    const std::string path = build_id.empty() ? "" : search_({.identity = {build_id}}).code_path;
    return read_file(path, ecap::limits::kImageBytes).value_or("");
}

bool RecordedFiles::lacks_code(const std::string& build_id) const {
    const auto build = builds_.find(build_id);
    return build != builds_.end() && build->second.code_path.empty();
}

}  // namespace erecord
