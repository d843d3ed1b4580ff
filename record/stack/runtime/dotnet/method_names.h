#pragma once

#include <optional>

#include "record/model/frame.h"
#include "record/stack/runtime/dotnet/metadata.h"
#include "record/stack/runtime/dotnet/parameter_list.h"

namespace erecord::dotnet {

// As the runtime's own stack traces print it. Empty where the type does not declare the method.
std::optional<FrameName> name_method(const Metadata& metadata, const MethodRows& rows);

}  // namespace erecord::dotnet
