#pragma once

#include "record/stack/runtime/ruby/ruby_port.h"

namespace erecord {

extern const RubyPort kArm64RubyPort;

}  // namespace erecord
