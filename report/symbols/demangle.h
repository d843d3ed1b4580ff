#pragma once

#include <string_view>

namespace ereport {

// The function that a compiler made a part or a copy of: "f" for "f.isra.0.cold".
std::string_view without_clone_suffixes(std::string_view symbol);

}  // namespace ereport
