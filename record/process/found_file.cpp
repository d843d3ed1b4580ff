#include "record/process/found_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/openat2.h>
#include <sys/syscall.h>

#include "record/system/files.h"
#include "record/system/shortage_watch.h"

namespace erecord {

ecap::UniqueFd FoundFile::open() const {
    // Without O_NONBLOCK, a lease on the file would hold us up.
    return open_file(fmt::format("/proc/self/fd/{}", path_fd.get()), O_RDONLY | O_NONBLOCK);
}

ecap::UniqueFd open_in_root(const RootDirectory& root, const std::string& path) {
    if (!root) {
        return {};
    }
    const int folder = root->get();
    open_how how{.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
    auto fd = static_cast<int>(::syscall(SYS_openat2, folder, path.c_str(), &how, sizeof(how)));
    if (fd < 0 && errno == ENOSYS && path.starts_with('/')) {
        fd = ::openat(folder, path.c_str() + 1, O_PATH | O_CLOEXEC | O_NOFOLLOW);
    }
    return noting_shortage(ecap::UniqueFd(fd));
}

}  // namespace erecord
