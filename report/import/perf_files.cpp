#include "report/import/perf_files.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <utility>

#include "format/base/time_units.h"
#include "format/perf_data/description.h"
#include "format/perf_data/limits.h"

namespace ereport {
namespace {

constexpr size_t kMagicBytes = 8;
constexpr const char* kScratchHint = "set TMPDIR to a folder with room";

// /tmp is often in memory.
std::string scratch_folder() {
    const char* chosen = std::getenv("TMPDIR");
    return chosen && *chosen ? chosen : "/var/tmp";
}

// Empty for what is no regular file.
ecap::UniqueFd open_regular_file(const std::string& path) {
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(path, ignored)) {
        return {};
    }
    ecap::UniqueFd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) {
        throw ecap::system_error(
            "cannot open " + path, errno,
            "perf's files are private to who recorded them: use sudo, or chown");
    }
    return file;
}

bool has_magic(const ecap::UniqueFd& file, const std::string& name) {
    return file && ecap::perf::starts_as_perf_data(
                       ecap::perf::Extent{name, file.get(), 0, kMagicBytes}.read(0, kMagicBytes));
}

uint64_t date_of(const struct stat& status) {
    return status.st_mtim.tv_sec * ecap::kSecond + status.st_mtim.tv_nsec;
}

void add(PerfFiles& files, std::string name, ecap::UniqueFd file) {
    struct stat status {};
    ::fstat(file.get(), &status);
    files.written_unix_ns = std::max(files.written_unix_ns, date_of(status));
    files.extents.push_back(
        {std::move(name), file.get(), 0, static_cast<uint64_t>(status.st_size)});
    files.descriptors.push_back(std::move(file));
}

}  // namespace

ecap::UniqueFd open_scratch_file(const std::string& purpose) {
    std::string path = scratch_folder() + "/ereport-XXXXXX";
    ecap::UniqueFd file(::mkostemp(path.data(), O_CLOEXEC));
    if (!file) {
        throw ecap::system_error(
            fmt::format("cannot make a file in {} for {}", scratch_folder(), purpose), errno,
            kScratchHint);
    }
    ::unlink(path.c_str());
    return file;
}

void write_scratch_file(const ecap::UniqueFd& file, std::string_view bytes) {
    while (!bytes.empty()) {
        const ssize_t written = TEMP_FAILURE_RETRY(::write(file.get(), bytes.data(), bytes.size()));
        if (written < 0) {
            throw ecap::system_error("cannot write to a file in " + scratch_folder(), errno,
                                     kScratchHint);
        }
        bytes.remove_prefix(written);
    }
}

bool is_perf_folder(const std::string& path) {
    const std::string header = path + "/data";
    return ::access(header.c_str(), R_OK) == 0 && has_magic(open_regular_file(header), header);
}

PerfFiles PerfFiles::open_folder(const std::string& path) {
    PerfFiles files{path, path};
    add(files, path, open_regular_file(path + "/data"));
    return files;
}

PerfFiles PerfFiles::open(const std::string& path, ecap::Input& input,
                          const std::function<void()>& on_copied) {
    PerfFiles files{input.name()};
    ecap::UniqueFd file = path == "-" ? ecap::UniqueFd() : open_regular_file(path);
    // A copy's date says less than that of the file which it is made of.
    struct stat source {};
    const bool has_date =
        ::fstat(path == "-" ? STDIN_FILENO : file.get(), &source) == 0 && S_ISREG(source.st_mode);
    if (!has_magic(file, path)) {
        file = open_scratch_file(input.name());
        for (std::string_view block; !(block = input.peek(1)).empty(); on_copied()) {
            write_scratch_file(file, block);
            input.skip(block.size());
        }
    }
    add(files, input.name(), std::move(file));
    files.written_unix_ns = has_date ? date_of(source) : files.written_unix_ns;
    return files;
}

bool PerfFiles::open_data_files() {
    if (folder.empty()) {
        throw ecap::Error(name + " is only the header of what `perf record --threads` wrote",
                          "name its folder");
    }
    size_t span = 0;
    for (size_t number = 0; number <= ecap::perf::limits::kDataFiles; ++number) {
        std::string path = fmt::format("{}/data.{}", folder, number);
        if (ecap::UniqueFd file = open_regular_file(path)) {
            add(*this, std::move(path), std::move(file));
            span = number + 1;
        }
    }
    if (span > ecap::perf::limits::kDataFiles) {
        throw ecap::perf::refusal(name, fmt::format("it has more files than the limit of {}",
                                                    ecap::perf::limits::kDataFiles));
    }
    return span != 0 && span == extents.size() - 1;
}

}  // namespace ereport
