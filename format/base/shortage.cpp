#include "format/base/shortage.h"

#include <fmt/format.h>
#include <sys/resource.h>

#include <cerrno>
#include <cstdlib>

namespace ecap {

bool is_shortage(int error_number) {
    return error_number == EMFILE || error_number == ENFILE || error_number == ENOMEM;
}

bool can_allocate(size_t bytes) {
    // Volatile, or the compiler would drop the pair of calls.
    void* volatile const block = std::malloc(bytes);
    const bool fits = block != nullptr;
    std::free(block);
    return fits;
}

std::string cure_for_shortage(int error_number) {
    rlimit limit{};
    if (error_number == ENFILE) {
        return "raise the machine's limit on open files (the sysctl fs.file-max)";
    }
    if (error_number == EMFILE) {
        ::getrlimit(RLIMIT_NOFILE, &limit);
        return fmt::format("raise the limit on open files (ulimit -n is {})", limit.rlim_cur);
    }
    if (::getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
        return fmt::format("raise the limit on address space (ulimit -v is {})",
                           limit.rlim_cur >> 10);
    }
    if (::getrlimit(RLIMIT_DATA, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
        return fmt::format("raise the limit on data (ulimit -d is {})", limit.rlim_cur >> 10);
    }
    return "free some memory, or raise this cgroup's limit on it";
}

}  // namespace ecap
