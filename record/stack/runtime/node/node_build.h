#pragma once

#include <memory>
#include <vector>

#include "record/stack/runtime/elf_functions.h"
#include "record/stack/runtime/node/builtins.h"
#include "record/stack/runtime/node/node_versions.h"
#include "record/stack/runtime/node/port.h"
#include "record/stack/runtime/runtime.h"

namespace erecord::node {

std::unique_ptr<Runtime> make_node_runtime(std::vector<const Port*> ports);

// Addresses are link-time ones.
struct NodeBuild final : Build {
    NodeBuild(const Version& row, const Port& of_cpu, BuiltinTables found)
        : version(row), port(of_cpu), tables(std::move(found)) {}

    std::unique_ptr<Instance> attach(const InstanceContext& context) const override;

    const Version version;
    const Port& port;
    BuiltinTables tables;
    uint64_t file_start = 0;
    AddressRange text;
    // It opens with the text of Node's version. 0 in another program that has V8.
    uint64_t metadata = 0;
};

}  // namespace erecord::node
