#pragma once

#include "record/stack/runtime/interpreter.h"

namespace erecord::php {

// Makes the entry frames of a whole stack as many as the calls of the loop in a whole native one,
// or else marks their order as unknown.
//
// PHP links a frame before it calls the loop. It unlinks the frame before it frees its variables,
// which may take long and run more PHP code, so a loop without frames may be anywhere in the stack.
void match_loops(InterpretedStack& stack);

}  // namespace erecord::php
