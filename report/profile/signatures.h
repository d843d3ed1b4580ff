#pragma once

#include "report/profile/profile.h"

namespace ereport {

// Renames the functions so that overloads differ: by their parameter lists, or by where they begin
// if the compiler left them no symbol.
void add_signatures(Profile& profile);

}  // namespace ereport
