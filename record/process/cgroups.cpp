#include "record/process/cgroups.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/statfs.h>

#include <algorithm>
#include <cstring>

#include "format/error.h"
#include "record/process/procfs.h"

namespace erecord {
namespace {

constexpr size_t kMostKnown = 4096;

bool is_cgroup2(const std::string& path) {
    struct statfs system {};
    return ::statfs(path.c_str(), &system) == 0 && system.f_type == CGROUP2_SUPER_MAGIC;
}

// Docker, containerd, CRI-O and Podman all put 64 hexadecimal digits in the path.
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

}  // namespace

const std::string& cgroup_mount_point() {
    static const std::string found = [] {
        for (const char* path : {"/sys/fs/cgroup", "/sys/fs/cgroup/unified"}) {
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
        ecap::UniqueFd directory(::open(candidate.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
        if (directory && is_cgroup2(candidate)) {
            return directory;
        }
    }
    throw ecap::Error(fmt::format("--cgroup: {} is not a cgroup v2 directory", path),
                      "`grep ^0:: /proc/PID/cgroup` shows a process's cgroup, and `systemctl show "
                      "-p ControlGroup UNIT` a service's");
}

std::string cgroup_path(int directory) {
    std::string path = link_target(fmt::format("/proc/self/fd/{}", directory));
    if (!path.starts_with(cgroup_mount_point())) {
        return path;
    }
    return path == cgroup_mount_point() ? "/" : path.substr(cgroup_mount_point().size());
}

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

std::shared_ptr<const Cgroup> CgroupNames::by_id(uint64_t id) {
    if (const auto known = known_.find(id); known != known_.end()) {
        return known->second;
    }
    if (!mount_) {
        mount_.reset(::open(cgroup_mount_point().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    }
    // A cgroup's id is its file handle, so it is found even when the process has gone.
    constexpr int kKernfsHandle = 0xfe;
    alignas(file_handle) char room[sizeof(file_handle) + sizeof(id)] = {};
    auto* handle = reinterpret_cast<file_handle*>(room);
    handle->handle_bytes = sizeof(id);
    handle->handle_type = kKernfsHandle;
    std::memcpy(room + sizeof(file_handle), &id, sizeof(id));
    const ecap::UniqueFd directory(::open_by_handle_at(mount_.get(), handle, O_PATH | O_CLOEXEC));
    const std::string path = directory ? cgroup_path(directory.get()) : "";
    if (known_.size() == kMostKnown) {
        known_.clear();
    }
    // The root says nothing on a host whose containers live in cgroup v1.
    return known_[id] = path.size() > 1
                            ? std::make_shared<const Cgroup>(Cgroup{path, container_id_in(path)})
                            : nullptr;
}

void CgroupNames::update(Process& process, uint64_t id) {
    if (process.cgroup && process.cgroup_id == id) {
        return;
    }
    process.cgroup_id = id;
    if (auto named = id ? by_id(id) : nullptr) {
        process.cgroup = std::move(named);
    } else if (const auto text = read_file(proc_path(process.pid, "cgroup"))) {
        process.cgroup = std::make_shared<const Cgroup>(parse_cgroup(*text));
    } else if (!process.cgroup) {
        process.cgroup = std::make_shared<const Cgroup>();
    }
}

}  // namespace erecord
