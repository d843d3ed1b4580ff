#pragma once

#include <sys/types.h>

namespace ereport {

// As private as the capture that erecord wrote.
inline constexpr mode_t kCaptureMode = 0600;

}  // namespace ereport
