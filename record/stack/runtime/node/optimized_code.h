#pragma once

#include "record/stack/runtime/name_cache.h"
#include "record/stack/runtime/node/body.h"
#include "record/stack/runtime/node/functions.h"
#include "record/stack/runtime/node/heap_code.h"
#include "record/stack/runtime/node/objects.h"
#include "record/stack/runtime/node/port.h"

namespace erecord::node {

// The code of Maglev or Turbofan.
Sighting look_at_optimized(Objects& objects, const HeapCode& code, Functions& functions,
                           NameCache& names, const Port& port);

}  // namespace erecord::node
