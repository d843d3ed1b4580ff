#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "format/base/unique_fd.h"

namespace erecord {

// Where a host that has no cgroup v1 mounts v2.
inline constexpr const char* kOnlyV2Mount = "/sys/fs/cgroup";

// Where cgroup v2 is mounted; empty where it is not.
const std::string& cgroup_mount_point();

// Opens a cgroup given as a directory, or as /proc/PID/cgroup spells it. Throws Error.
ecap::UniqueFd open_cgroup(const std::string& path);
// An open cgroup's path as /proc/PID/cgroup spells it.
std::string cgroup_path(int directory);
// A service's restart removes its cgroup and makes another. If that has happened to `folder`, it
// turns the descriptor into one of the new cgroup.
bool reopen_if_remade(const ecap::UniqueFd& cgroup, const std::string& folder);

// The folders below `root`, as sorted paths from there with a slash in front.
std::vector<std::string> list_cgroups(const std::string& root);
// No process is in it or below it.
bool is_empty_cgroup(const std::string& folder);
// Docker, containerd, CRI-O and Podman all put 64 hexadecimal digits in the path. Empty without.
std::string container_id_in(std::string_view path);

}  // namespace erecord
