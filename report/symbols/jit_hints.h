#pragma once

#include <string>

#include "report/symbols/module_user.h"

namespace ereport {

// How to get names for the code that this process has made at run time.
std::string fix_for_jit_code(const ModuleUser& user);

}  // namespace ereport
