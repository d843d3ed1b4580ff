#pragma once

#include <memory>
#include <vector>

#include "record/stack/runtime/jvm/vm.h"
#include "record/stack/runtime/runtime.h"
#include "record/stack/unwind/arch.h"

namespace erecord::jvm {

// Knows HotSpot's frames on one CPU.
class Stepper {
public:
    virtual ~Stepper() = default;
    // As Instance::step, for a frame in the code cache.
    virtual OwnFrame step(CodeView& code, Cursor& cursor) = 0;
};

struct Port {
    const Arch& arch;
    std::unique_ptr<Stepper> (*make_stepper)(Vm& vm);
};

std::unique_ptr<Runtime> make_jvm_runtime(std::vector<const Port*> ports);

}  // namespace erecord::jvm
