#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "format/error.h"

namespace ecap {

// For a file that does not open with our header: says what it is, where its first bytes tell.
std::optional<Error> identify_foreign_file(const std::string& name, std::string_view start);

}  // namespace ecap
