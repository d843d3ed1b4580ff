#include "report/symbols/late_library.h"

#include <dlfcn.h>
#include <fcntl.h>

#include <vector>

#include "format/base/unique_fd.h"
#include "report/base/resource_limits.h"

namespace ereport {

LateLibrary::LateLibrary(const char* soname)
    : handle_(::dlopen(soname, RTLD_NOW)), problem_(handle_ ? "" : ::dlerror()) {}

void* LateLibrary::find_address(const char* name) const {
    return handle_ ? ::dlsym(handle_, name) : nullptr;
}

void throw_if_short_of_room(const std::string& what, size_t bytes) {
    constexpr size_t kDescriptors = 8;
    std::vector<ecap::UniqueFd> held(kDescriptors);
    for (ecap::UniqueFd& descriptor : held) {
        descriptor.reset(::open("/", O_PATH | O_CLOEXEC));
        throw_if_shortage(what, descriptor ? 0 : errno);
    }
    throw_if_shortage(what, has_room_for(bytes) ? 0 : ENOMEM);
}

}  // namespace ereport
