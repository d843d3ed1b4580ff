#pragma once

#include <sys/utsname.h>

#include "format/perf_data/description.h"

namespace erecord {

// A file that perf did not finish names no machine.
inline bool may_be_from_here(const ecap::perf::Description& file) {
    utsname system{};
    ::uname(&system);
    return file.kernel_release.empty() ||
           (file.kernel_release == system.release && file.host_name == system.nodename);
}

}  // namespace erecord
