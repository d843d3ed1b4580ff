#pragma once

#include <cstdint>

#include "format/base/unique_fd.h"

namespace erecord {

// musl tells the kernel nothing that leads to a thread's control block. But it keeps them all in a
// ring, and the first among its own variables, unless a program's thread-local ones are large.
// Neither of these allocates. Each takes files of /proc, and gives 0 where it finds none.
uint64_t find_first_musl_thread(const ecap::UniqueFd& memory, const ecap::UniqueFd& auxv);
uint64_t find_musl_thread(const ecap::UniqueFd& memory, const ecap::UniqueFd& status,
                          uint64_t first);

}  // namespace erecord
