#pragma once

#include "record/stack/runtime/jvm/callers.h"
#include "record/stack/runtime/jvm/port.h"
#include "record/stack/runtime/jvm/vm.h"

namespace erecord::jvm {

// Leads a walk through the frames of one JVM.
class Stepper {
public:
    // The references must outlive it.
    Stepper(Vm& vm, const Port& port);

    // As Instance::step, for a frame in the code cache.
    OwnFrame step(CodeView& code, Cursor& cursor);

private:
    Vm& vm_;
    const Port& port_;
    const Conventions conventions_;
    CallSites sites_;
    NameCache::Subscription on_trim_;
};

}  // namespace erecord::jvm
