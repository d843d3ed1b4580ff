#pragma once

#include <cstdint>

#include "record/stack/runtime/interpreter.h"
#include "record/stack/runtime/php/php_build.h"

namespace erecord::php {

// Makes the entry frames of a whole stack as many as the calls of the loop in a whole native one,
// which has some. Marks their order as unknown where it cannot be told, also in a cut stack.
//
// PHP links a frame before it calls the loop. It unlinks the frame before it frees its variables,
// which may take long and run more PHP code, so a loop without frames may be anywhere in the stack.
void match_loops(const PhpBuild& build, uint64_t load_bias, InterpretedStack& stack);

}  // namespace erecord::php
