#pragma once

#include <memory>
#include <vector>

#include "record/stack/runtime/elf_functions.h"
#include "record/stack/runtime/interpreter.h"
#include "record/stack/runtime/ruby/ruby_layout.h"
#include "record/stack/runtime/ruby/ruby_port.h"
#include "record/stack/runtime/ruby/ruby_versions.h"
#include "record/stack/runtime/runtime.h"

namespace erecord {

std::unique_ptr<Runtime> make_ruby_runtime(std::vector<const RubyPort*> ports);

// Addresses are link-time ones.
struct RubyBuild final : Build {
    explicit RubyBuild(const RubyVersion& row) : version(row), layout(row.layout) {}

    std::unique_ptr<Instance> attach(const InstanceContext& context) const override;

    const RubyVersion& version;
    ruby_layout layout;
    LoopCode loops;
    // Null for a CPU that has none.
    const RubyPort* port = nullptr;
    AddressRange text;
    AddressRange data;
    uint64_t vm_pointer = 0;
};

}  // namespace erecord
