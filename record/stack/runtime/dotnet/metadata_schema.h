#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>

#include "record/stack/runtime/dotnet/metadata.h"

// The columns of the tables of ECMA-335, as far as their widths go.
namespace erecord::dotnet::schema {

struct Column {
    // Either it has a fixed width,
    uint8_t bytes = 0;
    // or it is an offset in the heap that has this flag for being large,
    uint8_t heap_flag = 0;
    // or a row of one of these tables, above some bits that tell which.
    uint8_t tag_bits = 0;
    uint64_t tables = 0;
};

constexpr Column one_of(uint8_t tag_bits, std::initializer_list<unsigned> tables) {
    Column column{.tag_bits = tag_bits};
    for (const unsigned table : tables) {
        column.tables |= uint64_t{1} << table;
    }
    return column;
}

constexpr Column row_of(unsigned table) {
    return one_of(0, {table});
}

inline constexpr Column k16{.bytes = 2};
inline constexpr Column k32{.bytes = 4};
inline constexpr Column kText{.heap_flag = 1};
inline constexpr Column kGuid{.heap_flag = 2};
inline constexpr Column kBlob{.heap_flag = 4};

inline constexpr Column kType = row_of(0x02);
inline constexpr Column kField = row_of(0x04);
inline constexpr Column kMethod = row_of(0x06);
inline constexpr Column kParam = row_of(0x08);
inline constexpr Column kEvent = row_of(0x14);
inline constexpr Column kProperty = row_of(0x17);
inline constexpr Column kAssemblyRef = row_of(0x23);
inline constexpr Column kTypeDefOrRef = one_of(2, {0x02, 0x01, 0x1b});
inline constexpr Column kHasConstant = one_of(2, {0x04, 0x08, 0x17});
inline constexpr Column kHasAttribute =
    one_of(5, {0x06, 0x04, 0x01, 0x02, 0x08, 0x09, 0x0a, 0x00, 0x0e, 0x17, 0x14,
               0x11, 0x1a, 0x1b, 0x20, 0x23, 0x26, 0x27, 0x28, 0x2a, 0x2c, 0x2b});
inline constexpr Column kHasMarshal = one_of(1, {0x04, 0x08});
inline constexpr Column kHasSecurity = one_of(2, {0x02, 0x06, 0x20});
inline constexpr Column kMemberParent = one_of(3, {0x02, 0x01, 0x1a, 0x06, 0x1b});
inline constexpr Column kHasSemantics = one_of(1, {0x14, 0x17});
inline constexpr Column kMethodDefOrRef = one_of(1, {0x06, 0x0a});
inline constexpr Column kForwarded = one_of(1, {0x04, 0x06});
inline constexpr Column kImplementation = one_of(2, {0x26, 0x23, 0x27});
inline constexpr Column kAttributeType = one_of(3, {0x06, 0x0a});
inline constexpr Column kScope = one_of(2, {0x00, 0x1a, 0x23, 0x01});
inline constexpr Column kTypeOrMethod = one_of(1, {0x02, 0x06});

inline constexpr Column kTables[Metadata::kTables][Metadata::kMostColumns] = {
    {k16, kText, kGuid, kGuid, kGuid},                      // Module
    {kScope, kText, kText},                                 // TypeRef
    {k32, kText, kText, kTypeDefOrRef, kField, kMethod},    // TypeDef
    {kField},                                               // FieldPtr
    {k16, kText, kBlob},                                    // Field
    {kMethod},                                              // MethodPtr
    {k32, k16, k16, kText, kBlob, kParam},                  // MethodDef
    {kParam},                                               // ParamPtr
    {k16, k16, kText},                                      // Param
    {kType, kTypeDefOrRef},                                 // InterfaceImpl
    {kMemberParent, kText, kBlob},                          // MemberRef
    {k16, kHasConstant, kBlob},                             // Constant
    {kHasAttribute, kAttributeType, kBlob},                 // CustomAttribute
    {kHasMarshal, kBlob},                                   // FieldMarshal
    {k16, kHasSecurity, kBlob},                             // DeclSecurity
    {k16, k32, kType},                                      // ClassLayout
    {k32, kField},                                          // FieldLayout
    {kBlob},                                                // StandAloneSig
    {kType, kEvent},                                        // EventMap
    {kEvent},                                               // EventPtr
    {k16, kText, kTypeDefOrRef},                            // Event
    {kType, kProperty},                                     // PropertyMap
    {kProperty},                                            // PropertyPtr
    {k16, kText, kBlob},                                    // Property
    {k16, kMethod, kHasSemantics},                          // MethodSemantics
    {kType, kMethodDefOrRef, kMethodDefOrRef},              // MethodImpl
    {kText},                                                // ModuleRef
    {kBlob},                                                // TypeSpec
    {k16, kForwarded, kText, row_of(0x1a)},                 // ImplMap
    {k32, kField},                                          // FieldRVA
    {k32, k32},                                             // EncLog
    {k32},                                                  // EncMap
    {k32, k16, k16, k16, k16, k32, kBlob, kText, kText},    // Assembly
    {k32},                                                  // AssemblyProcessor
    {k32, k32, k32},                                        // AssemblyOS
    {k16, k16, k16, k16, k32, kBlob, kText, kText, kBlob},  // AssemblyRef
    {k32, kAssemblyRef},                                    // AssemblyRefProcessor
    {k32, k32, k32, kAssemblyRef},                          // AssemblyRefOS
    {k32, kText, kBlob},                                    // File
    {k32, k32, kText, kText, kImplementation},              // ExportedType
    {k32, k32, kText, kImplementation},                     // ManifestResource
    {kType, kType},                                         // NestedClass
    {k16, k16, kTypeOrMethod, kText},                       // GenericParam
};

}  // namespace erecord::dotnet::schema
