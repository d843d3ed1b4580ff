#include "record/process/live/cgroup_names.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "record/system/files.h"
#include "record/system/proc/cgroups.h"
#include "record/system/proc/procfs.h"
#include "record/system/shortage_watch.h"

namespace erecord {
namespace {

constexpr size_t kMostKnown = 4096;

bool has_id(const std::string& path, uint64_t id) {
    struct stat status {};
    return !path.empty() && ::stat((cgroup_mount_point() + path).c_str(), &status) == 0 &&
           status.st_ino == id;
}

// Empty where no cgroup below `parent` has the id. Cgroups come and go meanwhile.
std::string search_below(const std::string& parent, uint64_t id) {
    std::vector<std::string> children;
    if (const std::unique_ptr<DIR, int (*)(DIR*)> folder(
            ::opendir((cgroup_mount_point() + parent).c_str()), ::closedir);
        folder) {
        while (const dirent* entry = ::readdir(folder.get())) {
            const std::string_view name = entry->d_name;
            if (entry->d_type == DT_DIR && name != "." && name != "..") {
                children.push_back(fmt::format("{}/{}", parent, name));
                if (entry->d_ino == id) {
                    return children.back();
                }
            }
        }
    }
    for (const std::string& child : children) {
        if (std::string path = search_below(child, id); !path.empty()) {
            return path;
        }
    }
    return "";
}

// From the text of /proc/PID/cgroup.
Cgroup parse_cgroup(std::string_view text) {
    std::string_view path = field_of(text, "0::");
    // Under cgroup v1 the CPU controller's hierarchy is the one that matters to a profile.
    for (const std::string_view controller : {":cpu,cpuacct:", ":cpu:"}) {
        const size_t start = text.find(controller);
        if (path.size() <= 1 && start != std::string_view::npos) {
            path = field_of(text.substr(start), controller);
        }
    }
    return {std::string(path), container_id_in(path)};
}

}  // namespace

std::string CgroupNames::find_by_handle(uint64_t id) {
    if (!mount_) {
        mount_ = open_file(cgroup_mount_point(), O_RDONLY | O_DIRECTORY);
    }
    constexpr int kKernfsHandle = 0xfe;
    alignas(file_handle) char room[sizeof(file_handle) + sizeof(id)] = {};
    auto* handle = reinterpret_cast<file_handle*>(room);
    handle->handle_bytes = sizeof(id);
    handle->handle_type = kKernfsHandle;
    std::memcpy(room + sizeof(file_handle), &id, sizeof(id));
    const ecap::UniqueFd directory = noting_shortage(
        ecap::UniqueFd(::open_by_handle_at(mount_.get(), handle, O_PATH | O_CLOEXEC)));
    has_handles_ = directory || errno == ESTALE;
    const std::string path = directory ? cgroup_path(directory.get()) : "";
    // So reads one that lies outside the mount.
    return path == "/" ? "" : path;
}

// A cgroup's id is its inode number and its file handle, so it is found when the process has gone.
std::string CgroupNames::find_path(uint64_t id, uint32_t pid) {
    if (has_id("/", id)) {
        return "/";
    }
    std::string path = find_by_handle(id);
    if (!path.empty()) {
        return path;
    }
    path = field_of(read_file(proc_path(pid, "cgroup")).value_or(""), "0::");
    // One outside our cgroup namespace cannot be checked.
    if (path.starts_with("/..") || has_id(path, id)) {
        return path;
    }
    return has_handles_ ? "" : search_below("", id);
}

std::shared_ptr<const Cgroup> CgroupNames::find_by_id(uint64_t id, uint32_t pid) {
    if (const auto known = known_.find(id); known != known_.end()) {
        return known->second;
    }
    const ShortageWatch shortage;
    const std::string path = find_path(id, pid);
    auto cgroup = std::make_shared<const Cgroup>(Cgroup{path, container_id_in(path)});
    if (known_.size() == kMostKnown) {
        known_.clear();
    }
    // A miss is kept only to spare a search: another of its processes may still be there to ask.
    return path.empty() && (has_handles_ || shortage.error_number() != 0) ? cgroup
                                                                          : known_[id] = cgroup;
}

std::shared_ptr<const Cgroup> CgroupNames::find(uint32_t pid, uint64_t id) {
    auto cgroup = id && !cgroup_mount_point().empty() ? find_by_id(id, pid) : nullptr;
    // The root says nothing on a host whose containers live in cgroup v1.
    if (cgroup && (cgroup->path != "/" || cgroup_mount_point() == kOnlyV2Mount)) {
        return cgroup;
    }
    return std::make_shared<const Cgroup>(
        parse_cgroup(read_file(proc_path(pid, "cgroup")).value_or("")));
}

}  // namespace erecord
