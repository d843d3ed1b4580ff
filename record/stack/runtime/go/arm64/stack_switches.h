#pragma once

#include <string_view>

#include "record/stack/runtime/go/go_rules.h"

namespace erecord::go {

// As Port::switch_rule.
Rule arm64_switch_rule(const Arch& arch, Role role, Rule ordinary, std::string_view code,
                       size_t at);

}  // namespace erecord::go
