#include "record/stack/runtime/dotnet/method_names.h"

#include <string>

#include "format/base/limits.h"

namespace erecord::dotnet {
namespace {

constexpr size_t kTypeFlagsColumn = 0;
constexpr size_t kFirstMethodColumn = 5;
constexpr size_t kMethodNameColumn = 3;
constexpr size_t kSignatureColumn = 4;
constexpr size_t kNestedColumn = 0;
constexpr size_t kEnclosingColumn = 1;
constexpr unsigned kMostNesting = 16;

struct TypeName {
    // The namespace and the enclosing types, each with a dot after it.
    std::string scope;
    std::string name;
};

bool is_nested(const Metadata::Row& type) {
    constexpr uint32_t kVisibility = 7;
    constexpr uint32_t kPublic = 1;
    return (type[kTypeFlagsColumn] & kVisibility) > kPublic;
}

std::optional<TypeName> name_type(const Metadata& metadata, uint32_t number, unsigned depth) {
    const auto type = depth < kMostNesting ? metadata.row(kTypeTable, number) : std::nullopt;
    const auto name = type ? metadata.text((*type)[kTypeNameColumn]) : std::nullopt;
    if (!name) {
        return std::nullopt;
    }
    if (!is_nested(*type)) {
        const std::optional<std::string> space = metadata.text((*type)[kNamespaceColumn]);
        return space ? std::optional(TypeName{space->empty() ? "" : *space + '.', *name})
                     : std::nullopt;
    }
    const auto nesting = metadata.row(
        kNestingTable, metadata.find(kNestingTable, kNestedColumn, number).value_or(0));
    const auto outer =
        nesting ? name_type(metadata, (*nesting)[kEnclosingColumn], depth + 1) : std::nullopt;
    return outer ? std::optional(TypeName{outer->scope + outer->name + '.', *name}) : std::nullopt;
}

// Each type has a run of methods, unless an emitted module lists them apart.
bool declares(const Metadata& metadata, const MethodRows& rows) {
    if (metadata.rows(kMethodPointerTable) != 0) {
        return true;
    }
    const auto type = metadata.row(kTypeTable, rows.type);
    const auto next = metadata.row(kTypeTable, rows.type + 1);
    return type && (*type)[kFirstMethodColumn] <= rows.method &&
           (!next || rows.method < (*next)[kFirstMethodColumn]);
}

// The compiler moves the body of an async method or an iterator NAME to the MoveNext of a type
// "<NAME>d__7", or "<NAME>d" for a lambda. Empty for any other.
std::string_view source_of_state_machine(std::string_view type, std::string_view method) {
    const size_t end = type.rfind('>');
    if (method != "MoveNext" || !type.starts_with('<') || end == type.npos ||
        !type.substr(end).starts_with(">d")) {
        return {};
    }
    return type.substr(1, end - 1);
}

}  // namespace

std::optional<FrameName> name_method(const Metadata& metadata, const MethodRows& rows) {
    const auto method = metadata.row(kMethodTable, rows.method);
    if (!method || !declares(metadata, rows)) {
        return std::nullopt;
    }
    const std::optional<std::string> name = metadata.text((*method)[kMethodNameColumn]);
    const std::optional<TypeName> type = name_type(metadata, rows.type, 0);
    if (!name || name->empty() || !type) {
        return std::nullopt;
    }
    const std::string compiled = type->scope + type->name + '.' + *name;
    const std::string_view source = source_of_state_machine(type->name, *name);
    const std::optional<std::string> parameters =
        spell_parameters(metadata, rows, metadata.blob((*method)[kSignatureColumn]));
    return FrameName{.function = ecap::limits::cut(
                         source.empty() ? compiled : type->scope + std::string(source)),
                     .mangled = parameters ? ecap::limits::cut(compiled + *parameters) : ""};
}

}  // namespace erecord::dotnet
