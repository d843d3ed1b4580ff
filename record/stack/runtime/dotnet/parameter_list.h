#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "record/stack/runtime/dotnet/metadata.h"

namespace erecord::dotnet {

// A method and the type that declares it, by their rows in a module's metadata.
struct MethodRows {
    uint32_t type = 0;
    uint32_t method = 0;
};

// Columns that TypeDef and TypeRef have in common.
inline constexpr size_t kTypeNameColumn = 1;
inline constexpr size_t kNamespaceColumn = 2;

// What follows a method's name in C#, such as "<T>(List<T>, ref int)".
std::optional<std::string> spell_parameters(const Metadata& metadata, const MethodRows& rows,
                                            std::string_view signature);

}  // namespace erecord::dotnet
