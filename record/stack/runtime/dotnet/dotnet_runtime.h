#pragma once

#include <memory>
#include <vector>

#include "record/stack/runtime/dotnet/port.h"
#include "record/stack/runtime/runtime.h"

namespace erecord::dotnet {

// The ports must outlive it.
std::unique_ptr<Runtime> make_dotnet_runtime(std::vector<const Port*> ports);

}  // namespace erecord::dotnet
