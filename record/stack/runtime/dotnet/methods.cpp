#include "record/stack/runtime/dotnet/methods.h"

#include <functional>

#include "format/base/mix.h"
#include "record/stack/runtime/dotnet/method_names.h"
#include "record/stack/runtime/dotnet/reads.h"

namespace erecord::dotnet {
namespace {

constexpr size_t kRecordBytes = 48;
constexpr uint16_t kKindMask = 7;
constexpr uint16_t kDynamicKind = 7;
// MethodDescs lie in chunks. Each has the low bits of its row, and the chunk has the high ones.
constexpr uint64_t kMethodAlignment = 8;
constexpr unsigned kRowPartBits = 12;
constexpr uint32_t kRowPartMask = (1 << kRowPartBits) - 1;

}  // namespace

uint64_t Method::print() const {
    return mix(mix(mix(std::hash<std::string>()(dynamic_name), module_version), rows.type),
               rows.method);
}

std::optional<Method> Methods::read(uint64_t method, bool is_permanent) {
    const auto& [memory, layout, port, globals] = target_;
    const std::string fields = memory.read(method, kRecordBytes);
    if ((field<uint16_t>(fields, layout.method_flags) & kKindMask) == kDynamicKind) {
        const auto name = text_at(memory, field<uint64_t>(fields, layout.method_dynamic_name));
        if (!name) {
            return std::nullopt;
        }
        return Method{.dynamic_name = name->empty() ? "[dynamic method]" : *name};
    }
    const uint64_t place = field<uint8_t>(fields, layout.method_place_in_chunk) * kMethodAlignment;
    const std::string chunk = memory.read(method - place - layout.chunk_bytes, kRecordBytes);
    const std::string type = memory.read(field<uint64_t>(chunk, layout.chunk_type), kRecordBytes);
    const auto address = field<uint64_t>(type, layout.type_module);
    const Module* module = find_module(address, is_permanent);
    if (fields.empty() || !module) {
        return std::nullopt;
    }
    const MethodRows rows{.type = field<uint32_t>(type, layout.type_flags) >> layout.type_flag_bits,
                          .method = (field<uint16_t>(chunk, layout.chunk_tokens) & kRowPartMask)
                                        << kRowPartBits |
                                    (field<uint16_t>(fields, layout.method_token) & kRowPartMask)};
    return Method{.module = address, .module_version = module->version, .rows = rows};
}

const Methods::Module* Methods::find_module(uint64_t address, bool is_permanent) {
    const auto known = modules_.find(address);
    Module* module = known != modules_.end() ? &known->second : nullptr;
    if (module && module->is_permanent) {
        return module;
    }
    const std::optional<MetadataPlace> place = find_metadata(target_, address);
    if (!place) {
        return nullptr;
    }
    if (!module || module->place != *place || module->metadata.read_version() != module->version) {
        const std::optional<Metadata> metadata = Metadata::open(target_.memory, *place);
        const std::optional<uint64_t> version = metadata ? metadata->read_version() : std::nullopt;
        if (!version) {
            return nullptr;
        }
        names_.charge(module ? 0 : sizeof(Module));
        module =
            &modules_.insert_or_assign(address, Module{*place, *metadata, *version}).first->second;
    }
    module->is_permanent = is_permanent && !place->is_emitted;
    return module;
}

const NamedFrame* Methods::name(const Method& method) {
    if (!method.module) {
        return names_.intern({method.dynamic_name});
    }
    const Module* module = find_module(method.module, false);
    if (!module || module->version != method.module_version) {
        return nullptr;
    }
    const MetadataPlace place = module->place;
    std::optional<FrameName> name = name_method(module->metadata, method.rows);
    // The metadata may have been freed meanwhile.
    module = find_module(method.module, false);
    const bool is_sure = name && module && module->place == place &&
                         module->version == method.module_version && !target_.memory.is_cut_off();
    return is_sure ? names_.intern(std::move(*name)) : nullptr;
}

}  // namespace erecord::dotnet
