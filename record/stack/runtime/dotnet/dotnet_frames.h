#pragma once

#include <memory>

#include "record/stack/runtime/dotnet/target.h"
#include "record/stack/runtime/runtime.h"

namespace erecord::dotnet {

// Steps through one process's managed code and stubs.
std::unique_ptr<Instance> make_instance(const Target& target, const InstanceContext& context);

}  // namespace erecord::dotnet
