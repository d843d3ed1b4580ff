#pragma once

#include <memory>
#include <vector>

#include "record/stack/runtime/interpreter.h"
#include "record/stack/runtime/php/php_layout.h"
#include "record/stack/runtime/php/port.h"
#include "record/stack/runtime/runtime.h"

namespace erecord::php {

std::unique_ptr<Runtime> make_php_runtime(std::vector<const Port*> ports);

// Addresses are link-time ones.
struct PhpBuild final : Build {
    explicit PhpBuild(const Port& cpu) : port(cpu) {}

    std::unique_ptr<Instance> attach(const InstanceContext& context) const override;

    const Port& port;
    php_layout layout{};
    LoopCode loops;
    // Freeing a variable takes long, or runs PHP code, only under one of these.
    std::vector<AddressRange> freeing;
    // What `new` calls for a class without a constructor.
    uint64_t pass_function = 0;
};

}  // namespace erecord::php
