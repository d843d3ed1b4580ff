#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "format/base/unique_fd.h"
#include "format/capture/input.h"
#include "format/perf_data/record_stream.h"

namespace ereport {

// A file without a name, which only this process can reach. `purpose` is for the error.
ecap::UniqueFd open_scratch_file(const std::string& purpose);
void write_scratch_file(const ecap::UniqueFd& file, std::string_view bytes);

// `perf record --threads` and `--kcore` write a folder.
bool is_perf_folder(const std::string& path);

// A perf.data, open so that it can be read twice.
struct PerfFiles {
    static PerfFiles open_folder(const std::string& path);
    // `input` is of `path`, and is unpacked. A pipe or a gzip stream is copied to a scratch file,
    // with a call after each block.
    static PerfFiles open(const std::string& path, ecap::Input& input,
                          const std::function<void()>& on_copied);

    // Those of a folder, which hold most of its records. False where some are missing.
    bool open_data_files();

    std::string name;
    // Empty for a single file.
    std::string folder;
    // The first has the header.
    std::vector<ecap::perf::Extent> extents;
    std::vector<ecap::UniqueFd> descriptors;
    // When perf last wrote to it, as far as can be told.
    uint64_t written_unix_ns = 0;
};

}  // namespace ereport
