#pragma once

#include "record/stack/runtime/ruby/ruby_port.h"

namespace erecord {

extern const RubyPort kX86_64RubyPort;

}  // namespace erecord
