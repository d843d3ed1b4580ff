#pragma once

#include <deque>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "format/base/error.h"
#include "format/base/unique_fd.h"
#include "format/capture/input.h"
#include "report/symbols/symbolizer.h"

namespace ereport {

struct PerfFiles;

// Those below a folder that are named as captures, in order. There may be none.
std::vector<std::string> named_captures_below(const std::string& folder);

// The files that a command's CAPTURE arguments stand for, which a recorder may still be rotating.
class CaptureFiles {
public:
    // "-" is standard input, and a folder is the captures below it. A perf.data is imported when it
    // is first opened.
    explicit CaptureFiles(const std::vector<std::string>& paths);

    size_t size() const { return files_.size(); }
    const std::string& path(size_t index) const { return files_[index].path; }
    bool has_folder() const { return has_folder_; }
    // Holds what is read from a pipe in memory, so that it can be opened again.
    void keep_pipes() { keeps_pipes_ = true; }
    // Where an import looks for the programs that ran.
    void use_symbols(SymbolOptions symbols) { symbols_ = std::move(symbols); }
    // Whether a file that has been opened is a perf.data.
    bool is_imported(size_t index) const { return static_cast<bool>(files_[index].imported); }
    // Empty for a file of a folder that is empty, or has been deleted since.
    std::optional<ecap::Input> open(size_t index);
    // All as one, as `cat` would join them. Several are held in memory.
    ecap::Input open_joined(const std::string& name);
    // What users might expect to be read, and is not.
    const std::vector<ecap::Error>& left_out() const { return left_out_; }
    // Whether any of that could not be read.
    bool has_losses() const { return has_losses_; }

private:
    struct File {
        std::string path;
        bool is_from_folder = false;
        bool is_lost = false;
        std::string pipe_name;
        std::string pipe_bytes;
        // The capture that has been made of it.
        ecap::UniqueFd imported;
        std::string imported_name;
    };

    void add_folder(const std::string& folder);
    std::optional<ecap::Input> open_as_stored(size_t index);
    void import_perf(File& file, PerfFiles perf_files);
    void lose(const std::string& message, std::string hint);

    // A pipe's Input points into its row.
    std::deque<File> files_;
    std::vector<ecap::Error> left_out_;
    SymbolOptions symbols_;
    bool has_folder_ = false;
    bool keeps_pipes_ = false;
    bool has_losses_ = false;
};

}  // namespace ereport
