#include "record/source/bpf/alloc/sampler_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "record/source/bpf/bpf_object.h"
#include "record/system/clock.h"
#include "record/system/files.h"
#include "record/system/proc/procfs.h"
#include "record/system/shortage_watch.h"

extern "C" const uint64_t sampler_packed_bpf[];

namespace erecord {
namespace {

constexpr const char* kFileName = "liberecord_alloc.so";
// A start time is rounded down to a clock tick.
constexpr uint64_t kStartSlackNs = 20 * kMillisecond;

// Never one such as /tmp: once it is cleaned, anybody could put a library at a path that a
// survivor still preloads.
std::vector<std::string> private_folders() {
    if (::geteuid() == 0) {
        return {"/var/cache/erecord", "/run/erecord-sampler", "/dev/erecord-sampler"};
    }
    const char* home = std::getenv("HOME");
    return home && *home == '/' ? std::vector{fmt::format("{}/.erecord-sampler", home)}
                                : std::vector<std::string>();
}

// Whatever the umask, as the command may run as another user.
bool make_folder(const std::string& path) {
    return ::mkdir(path.c_str(), 0755) == 0 && ::chmod(path.c_str(), 0755) == 0;
}

bool is_fit(const std::string& folder) {
    make_folder(folder);
    struct stat status {};
    struct statvfs mount {};
    // LD_PRELOAD has no way to quote its separators.
    return folder.find_first_of(" :") == std::string::npos &&
           ::lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
           status.st_uid == ::geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0 &&
           ::statvfs(folder.c_str(), &mount) == 0 && (mount.f_flag & ST_NOEXEC) == 0;
}

void remove_copy(const std::string& path) {
    ::unlink(path.c_str());
    ::rmdir(path.substr(0, path.rfind('/')).c_str());
}

void remove_those_of_earlier_boots(const std::string& folder) {
    const uint64_t boot_s = (now_ns(CLOCK_REALTIME) - now_ns(CLOCK_BOOTTIME)) / kSecond;
    for (const uint32_t number : list_numbers(folder)) {
        const std::string path = fmt::format("{}/{}/{}", folder, number, kFileName);
        struct stat status {};
        if (::stat(path.c_str(), &status) == 0 && std::cmp_less(status.st_mtime, boot_s)) {
            remove_copy(path);
        }
    }
}

// A static program has it only in its environment, and a server may write its title over that.
bool is_in_use(const std::string& path, uint64_t since_ns) {
    return std::ranges::any_of(list_numbers("/proc"), [&](uint32_t number) {
        const auto read = [number](const char* name) {
            return read_file(fmt::format("/proc/{}/{}", number, name)).value_or("");
        };
        const std::optional<ProcessStatus> status = parse_status(StatLine(read("stat")));
        return status && !status->started_by(since_ns - kStartSlackNs) &&
               (read("environ").find(path) != std::string::npos ||
                read("maps").find(path) != std::string::npos);
    });
}

}  // namespace

std::unique_ptr<SamplerFile> SamplerFile::write() {
    const std::string bytes = unpack(sampler_packed_bpf);
    for (const std::string& folder : private_folders()) {
        if (!is_fit(folder)) {
            continue;
        }
        remove_those_of_earlier_boots(folder);
        auto number = static_cast<uint32_t>(::getpid());
        while (!make_folder(fmt::format("{}/{}", folder, number)) && errno == EEXIST) {
            ++number;
        }
        auto copy =
            std::make_unique<SamplerFile>(fmt::format("{}/{}/{}", folder, number, kFileName));
        const ecap::UniqueFd file(
            ::open(copy->path().c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644));
        if (file && ::fchmod(file.get(), 0644) == 0 &&
            ::write(file.get(), bytes.data(), bytes.size()) == std::ssize(bytes)) {
            return copy;
        }
    }
    return nullptr;
}

SamplerFile::~SamplerFile() {
    try {
        const ShortageWatch shortage;
        // Twice, as one may fork and exit during a look.
        if (!is_in_use(path_, made_ns_) && !is_in_use(path_, made_ns_) &&
            shortage.error_number() == 0) {
            remove_copy(path_);
        }
    } catch (const std::bad_alloc&) {
        return;
    }
}

}  // namespace erecord
