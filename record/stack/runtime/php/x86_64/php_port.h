#pragma once

#include "record/stack/runtime/php/port.h"

namespace erecord::php {

extern const Port kX86_64Port;

}  // namespace erecord::php
