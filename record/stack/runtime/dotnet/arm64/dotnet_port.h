#pragma once

#include "record/stack/runtime/dotnet/port.h"

namespace erecord::dotnet {

extern const Port kArm64Port;

}  // namespace erecord::dotnet
