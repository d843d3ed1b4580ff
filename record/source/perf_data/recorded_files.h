#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "format/elf/module.h"
#include "format/perf_data/description.h"
#include "format/perf_data/records.h"
#include "format/perf_data/survey.h"
#include "record/model/mapping.h"
#include "record/process/found_file.h"

namespace erecord {

// What is at hand of one build. Each has been checked to be of that build.
struct BuildFiles {
    std::string code_path;
    std::string debug_path;
    // Those of the debug file, whose offsets mean nothing.
    std::vector<ecap::LoadSegment> debug_segments;
};
using BuildSearch = std::function<BuildFiles(const ecap::Module& wanted)>;

// The files behind a perf.data's mappings. One is used only if nothing speaks against its having
// run.
class RecordedFiles {
public:
    // The references must outlive it.
    RecordedFiles(const ecap::perf::Description& file, const ecap::perf::Survey& survey,
                  uint64_t written_unix_ns, BuildSearch search);

    // Empty where perf stored none for the path, or one that may be another file's.
    std::string build_id_of(const ecap::perf::Map& map) const;
    // By which the other methods know the file. `mapped_ns` counts from the first record.
    MappedRange to_range(ecap::perf::Map map, uint64_t mapped_ns);

    std::optional<FoundFile> find(const MappedRange& range);
    ecap::Module describe_absent(const MappedRange& range) const;
    ecap::UniqueFd open_debug_file(const std::string& build_id) const;
    // Empty where it cannot be found.
    std::string read_vdso() const;
    // Whether code of that build was mapped, and no file with that code was found.
    bool lacks_code(const std::string& build_id) const;

private:
    struct File {
        std::string path;
        std::string build_id;
        uint64_t inode = 0;
        uint64_t inode_generation = 0;

        auto operator<=>(const File&) const = default;
    };

    bool was_replaced(const ecap::perf::Map& map, uint64_t mapped_ns) const;
    const File* file_of(const MappedRange& range) const;
    const BuildFiles& files_of(const File& file);
    std::optional<FoundFile> find_by_inode(const File& file) const;

    const ecap::perf::Description& description_;
    const ecap::perf::Survey& survey_;
    uint64_t written_unix_ns_;
    // The recording began then, or earlier.
    uint64_t latest_start_unix_ns_;
    bool is_from_here_;
    BuildSearch search_;
    std::map<File, uint64_t> numbers_;
    std::vector<const File*> by_number_;
    std::map<std::string, BuildFiles> builds_;
    // Where each file that was found lies, by its device and inode here.
    std::map<std::pair<uint64_t, uint64_t>, std::string> found_paths_;
};

}  // namespace erecord
