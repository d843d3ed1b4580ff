// Finds the cgroup of a systemd unit or a container by the names of folders, with no daemon.
#pragma once

#include <string>
#include <string_view>

namespace erecord {

struct FoundCgroup {
    // Below the folder that was searched, with a slash in front.
    std::string path;
    // Such as "unit nginx.service".
    std::string owner;
};

// `root` is where cgroup v2 is mounted. Both throw Error unless there is one clear answer.
FoundCgroup find_unit(const std::string& root, std::string_view name);
FoundCgroup find_container(const std::string& root, std::string_view id);

}  // namespace erecord
