#pragma once

#include <memory>

#include "record/stack/runtime/interpreter.h"
#include "record/stack/runtime/perl/perl_layout.h"
#include "record/stack/runtime/runtime.h"

namespace erecord {

std::unique_ptr<Runtime> make_perl_runtime();

// Addresses are link-time ones.
struct PerlBuild final : Build {
    std::unique_ptr<Instance> attach(const InstanceContext& context) const override;

    perl_layout layout{};
    LoopCode loops;
};

}  // namespace erecord
