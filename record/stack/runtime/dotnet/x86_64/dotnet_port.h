#pragma once

#include "record/stack/runtime/dotnet/port.h"

namespace erecord::dotnet {

extern const Port kX86_64Port;

}  // namespace erecord::dotnet
