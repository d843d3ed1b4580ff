#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>

#include "record/stack/runtime/dotnet/metadata.h"
#include "record/stack/runtime/dotnet/parameter_list.h"
#include "record/stack/runtime/dotnet/target.h"
#include "record/stack/runtime/name_cache.h"

namespace erecord::dotnet {

// What a MethodDesc stands for.
struct Method {
    // A dynamic method has only a name, and the others only rows in a module's metadata.
    std::string dynamic_name;
    uint64_t module = 0;
    uint64_t module_version = 0;
    MethodRows rows;

    // Two with the same print have the same name.
    uint64_t print() const;
    // Code that the runtime has compiled for itself, such as a P/Invoke's marshalling.
    bool is_stub() const { return dynamic_name.starts_with("IL_STUB_"); }
};

// Reads a process's MethodDescs.
class Methods {
public:
    Methods(const Target& target, NameCache& names) : target_(target), names_(names) {}

    // `is_permanent` says that the method, and so its module, can never be unloaded.
    std::optional<Method> read(uint64_t method, bool is_permanent);
    // Null where it cannot be read.
    const NamedFrame* name(const Method& method);
    void clear() { modules_ = {}; }

private:
    struct Module {
        MetadataPlace place;
        Metadata metadata;
        uint64_t version = 0;
        bool is_permanent = false;
    };

    const Module* find_module(uint64_t address, bool is_permanent);

    const Target& target_;
    NameCache& names_;
    std::unordered_map<uint64_t, Module> modules_;
};

}  // namespace erecord::dotnet
