#pragma once

#include <memory>
#include <vector>

#include "record/stack/runtime/jvm/port.h"
#include "record/stack/runtime/runtime.h"

namespace erecord::jvm {

std::unique_ptr<Runtime> make_jvm_runtime(std::vector<const Port*> ports);

}  // namespace erecord::jvm
