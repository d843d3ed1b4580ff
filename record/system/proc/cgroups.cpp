#include "record/system/proc/cgroups.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>

#include <algorithm>
#include <memory>

#include "format/base/error.h"
#include "record/system/files.h"
#include "record/system/shortage_watch.h"

namespace erecord {
namespace {

bool is_cgroup2(const std::string& path) {
    struct statfs system {};
    return ::statfs(path.c_str(), &system) == 0 && system.f_type == CGROUP2_SUPER_MAGIC;
}

}  // namespace

const std::string& cgroup_mount_point() {
    static const std::string found = [] {
        for (const char* path : {kOnlyV2Mount, "/sys/fs/cgroup/unified"}) {
            if (is_cgroup2(path)) {
                return path;
            }
        }
        return "";
    }();
    return found;
}

ecap::UniqueFd open_cgroup(const std::string& path) {
    for (const std::string& candidate : {path, cgroup_mount_point() + "/" + path}) {
        ecap::UniqueFd directory = open_file(candidate, O_RDONLY | O_DIRECTORY);
        if (directory && is_cgroup2(candidate)) {
            return directory;
        }
    }
    throw ecap::Error(fmt::format("--cgroup: {} is not a cgroup v2 directory", path),
                      "`grep ^0:: /proc/PID/cgroup` shows a process's cgroup; --unit NAME and "
                      "--container ID find a service's and a container's");
}

std::string container_id_in(std::string_view path) {
    constexpr size_t kDigits = 64;
    std::string_view id;
    for (size_t start = 0; start < path.size();) {
        const size_t end = std::min(path.find_first_not_of("0123456789abcdef", start), path.size());
        if (end - start == kDigits) {
            id = path.substr(start, kDigits);
        }
        start = end + 1;
    }
    return std::string(id);
}

std::vector<std::string> list_cgroups(const std::string& root) {
    std::vector<std::string> paths{""};
    for (size_t next = 0; next < paths.size(); ++next) {
        const std::string parent = paths[next];
        const std::unique_ptr<DIR, int (*)(DIR*)> folder(::opendir((root + parent).c_str()),
                                                         ::closedir);
        if (!folder) {
            note_shortage(errno);
        }
        while (const dirent* entry = folder ? ::readdir(folder.get()) : nullptr) {
            const std::string_view name = entry->d_name;
            if (entry->d_type == DT_DIR && name != "." && name != "..") {
                paths.push_back(fmt::format("{}/{}", parent, name));
            }
        }
    }
    paths.erase(paths.begin());
    std::ranges::sort(paths);
    return paths;
}

bool is_empty_cgroup(const std::string& folder) {
    return field_of(read_file(folder + "/cgroup.events").value_or(""), "populated") == "0";
}

bool reopen_if_remade(const ecap::UniqueFd& cgroup, const std::string& folder) {
    struct stat held {};
    struct stat named {};
    if (::stat(folder.c_str(), &named) != 0 || ::fstat(cgroup.get(), &held) != 0 ||
        held.st_dev != named.st_dev || held.st_ino == named.st_ino) {
        return false;
    }
    const ecap::UniqueFd remade = open_file(folder, O_RDONLY | O_DIRECTORY);
    return remade && ::dup3(remade.get(), cgroup.get(), O_CLOEXEC) >= 0;
}

std::string cgroup_path(int directory) {
    std::string path = link_target(fmt::format("/proc/self/fd/{}", directory));
    if (!path.starts_with(cgroup_mount_point())) {
        return path;
    }
    return path == cgroup_mount_point() ? "/" : path.substr(cgroup_mount_point().size());
}

}  // namespace erecord
