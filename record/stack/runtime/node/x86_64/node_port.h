#pragma once

#include "record/stack/runtime/node/port.h"

namespace erecord::node {

extern const Port kX86_64Port;

}  // namespace erecord::node
