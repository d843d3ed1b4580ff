#include "report/input/capture_files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>

#include "format/base/text.h"
#include "format/capture/framing.h"
#include "format/perf_data/description.h"
#include "report/import/importer.h"
#include "report/import/perf_files.h"

namespace ereport {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kUnfinished = ".part";

// A rotating recorder makes its next file a second before it has anything to put there.
bool is_only_begun(const std::string& path) {
    std::error_code error;
    return path.ends_with(kUnfinished) && fs::file_size(path, error) < ecap::kFileHeaderBytes;
}

bool has_capture_name(std::string_view path) {
    return path.ends_with(".ecap") || path.ends_with(".ecap.gz") || path.ends_with(".ecap.part");
}

bool has_perf_name(std::string_view path) {
    return ecap::file_name_of(path).starts_with("perf.data") || path.ends_with(".data");
}

bool is_packed_capture(std::string_view path) {
    return std::ranges::any_of(
        std::array{".zst", ".xz", ".bz2", ".lz4", ".zip"},
        [&](const char* packer) { return path.ends_with(std::string(".ecap") + packer); });
}

std::string_view start_of(ecap::Input& input) {
    input.gunzip_all();
    return input.peek(ecap::kFileMagic.size()).substr(0, ecap::kFileMagic.size());
}

// Empty for a file that cannot be read.
std::string start_of(const std::string& path) {
    try {
        ecap::Input input = ecap::Input::open(path);
        return std::string(start_of(input));
    } catch (const ecap::Error&) {
        return "";
    }
}

// Hidden files are what rsync has half copied, and what macOS adds to an archive.
std::vector<std::string> files_below(const std::string& folder,
                                     std::vector<ecap::Error>& left_out) {
    std::vector<std::string> paths;
    try {
        for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
            const std::string& path = entry->path().native();
            std::error_code ignored;
            if (ecap::file_name_of(path).starts_with('.') || path.ends_with("/lost+found")) {
                entry.disable_recursion_pending();
            } else if (entry->is_symlink(ignored) && entry->is_directory(ignored)) {
                left_out.emplace_back(fmt::format("left out {}, which is a link to a folder", path),
                                      "name it to have it read");
            } else if (entry->is_regular_file(ignored) ||
                       (entry->is_symlink(ignored) && has_capture_name(path))) {
                paths.push_back(path);
            }
        }
    } catch (const fs::filesystem_error& error) {
        throw ecap::system_error("cannot list all of " + folder, error.code().value(),
                                 "captures are private to who recorded them: use sudo, or chown");
    }
    std::ranges::sort(paths);
    return paths;
}

}  // namespace

std::vector<std::string> named_captures_below(const std::string& folder) {
    std::vector<ecap::Error> links;
    std::vector<std::string> paths = files_below(folder, links);
    std::erase_if(paths, [](const std::string& path) {
        return !has_capture_name(path) || is_only_begun(path);
    });
    return paths;
}

CaptureFiles::CaptureFiles(const std::vector<std::string>& paths) {
    for (const std::string& path : paths) {
        std::error_code ignored;
        if (path != "-" && fs::is_directory(path, ignored) && !is_perf_folder(path)) {
            add_folder(path);
        } else {
            files_.push_back({path});
        }
    }
    std::string begun;
    std::erase_if(files_, [&](const File& file) {
        return is_only_begun(file.path) && !(begun = file.path).empty();
    });
    if (files_.empty()) {
        throw ecap::Error(begun + " has only been begun, and holds no samples yet",
                          "try again in a second");
    }
}

void CaptureFiles::add_folder(const std::string& folder) {
    has_folder_ = true;
    const size_t earlier = files_.size();
    std::vector<std::string> of_perf;
    for (std::string& path : files_below(folder, left_out_)) {
        if (const std::string start(has_capture_name(path) ? ecap::kFileMagic : start_of(path));
            start != ecap::kFileMagic) {
            if (ecap::perf::starts_as_perf_data(start)) {
                of_perf.push_back(ecap::file_name_of(path) == "data"
                                      ? fs::path(path).parent_path().native()
                                      : path);
            } else if (has_perf_name(path) && ::access(path.c_str(), R_OK) != 0) {
                of_perf.push_back(path);
            } else if (is_packed_capture(path)) {
                lose(fmt::format("left out {}, as only gzip is unpacked", path), "unpack it first");
            }
        } else if (path.ends_with(".old")) {
            left_out_.emplace_back(
                fmt::format("left out {}, which a later recording has replaced", path),
                "name it to have it read");
        } else {
            files_.push_back({std::move(path), true});
        }
    }
    // Beside captures, perf's files may be of the same run, or what they were imported from.
    std::erase_if(of_perf, [](const std::string& path) { return path.ends_with(".old"); });
    if (files_.size() == earlier) {
        for (std::string& path : of_perf) {
            files_.push_back({std::move(path), true});
        }
    } else if (!of_perf.empty()) {
        left_out_.emplace_back(
            fmt::format("left out {}{}, as the folder has captures", of_perf.front(),
                        of_perf.size() > 1 ? " and more of perf's files" : ""),
            "name it to have it read");
    }
    if (files_.size() == earlier && has_losses_) {
        throw ecap::Error(left_out_.back());
    }
    if (files_.size() == earlier) {
        throw ecap::Error(fmt::format("the folder {} holds no capture", folder),
                          "erecord writes .ecap files; folders of debug files go after --symbols");
    }
}

void CaptureFiles::import_perf(File& file, PerfFiles perf_files) {
    file.imported_name = perf_files.name;
    ecap::UniqueFd capture = open_scratch_file(perf_files.name);
    import_perf_data(std::move(perf_files), symbols_,
                     [&](std::string_view bytes) { write_scratch_file(capture, bytes); });
    file.imported = std::move(capture);
}

std::optional<ecap::Input> CaptureFiles::open(size_t index) {
    File& file = files_[index];
    if (!file.imported && file.path != "-" && is_perf_folder(file.path)) {
        import_perf(file, PerfFiles::open_folder(file.path));
    }
    if (!file.imported) {
        std::optional<ecap::Input> input = open_as_stored(index);
        if (!input || !ecap::perf::starts_as_perf_data(start_of(*input))) {
            return input;
        }
        import_perf(file, PerfFiles::open(file.path, *input, [&] { file.pipe_bytes.clear(); }));
    }
    ecap::UniqueFd again(::fcntl(file.imported.get(), F_DUPFD_CLOEXEC, 0));
    if (!again || ::lseek(again.get(), 0, SEEK_SET) != 0) {
        throw ecap::system_error("cannot read what was made of " + file.imported_name, errno);
    }
    return ecap::Input::from_file(file.imported_name, std::move(again));
}

std::optional<ecap::Input> CaptureFiles::open_as_stored(size_t index) {
    File& file = files_[index];
    if (file.is_lost) {
        return std::nullopt;
    }
    if (!file.pipe_name.empty()) {
        return ecap::Input::from_bytes(file.pipe_name, file.pipe_bytes);
    }
    std::error_code ignored;
    const bool is_pipe =
        keeps_pipes_ && (file.path == "-" || !fs::is_regular_file(file.path, ignored));
    try {
        ecap::Input input = ecap::Input::open(file.path, is_pipe ? &file.pipe_bytes : nullptr);
        file.pipe_name = is_pipe ? input.name() : "";
        if (!file.is_from_folder || !input.peek(1).empty()) {
            return input;
        }
        file.is_lost = true;
        lose(fmt::format("left out {}, which is empty", file.path), "copy it again, or delete it");
        return std::nullopt;
    } catch (const ecap::Error&) {
        if (fs::status(file.path, ignored).type() != fs::file_type::not_found) {
            throw;
        }
        const std::string whole = file.path.substr(0, file.path.size() - kUnfinished.size());
        if (file.path.ends_with(kUnfinished) && fs::exists(whole, ignored)) {
            file.path = whole;
            return open_as_stored(index);
        }
        if (!file.is_from_folder) {
            throw;
        }
    }
    file.is_lost = true;
    lose(file.path + " was deleted before it could be read",
         "erecord --keep deletes the oldest files; copy those that you need");
    return std::nullopt;
}

void CaptureFiles::lose(const std::string& message, std::string hint) {
    left_out_.emplace_back(message, std::move(hint));
    has_losses_ = true;
}

ecap::Input CaptureFiles::open_joined(const std::string& name) {
    std::string bytes;
    for (size_t index = 0; index < size(); ++index) {
        std::optional<ecap::Input> input = open(index);
        if (input && size() == 1) {
            return std::move(*input);
        }
        bytes += input ? input->peek(SIZE_MAX) : "";
    }
    return ecap::Input::from_bytes(name, std::move(bytes));
}

}  // namespace ereport
