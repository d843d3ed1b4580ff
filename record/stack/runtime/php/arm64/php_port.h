#pragma once

#include "record/stack/runtime/php/port.h"

namespace erecord::php {

extern const Port kArm64Port;

}  // namespace erecord::php
