#pragma once

#include "record/stack/runtime/node/port.h"

namespace erecord::node {

extern const Port kArm64Port;

}  // namespace erecord::node
