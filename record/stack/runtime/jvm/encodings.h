#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "format/base/byte_reader.h"
#include "record/stack/runtime/code_lines.h"

// How HotSpot and class files spell numbers, lines and names. `version` is that of Java.
namespace erecord::jvm {

inline constexpr size_t kLongestPackedNumber = 5;
uint32_t read_packed(ecap::ByteReader& in, uint32_t version);

// By the index of each bytecode.
CodeLines read_lines(std::string_view table, uint32_t version);

// From the form that class files use.
std::string to_utf8(std::string_view text);
// "java.util.Map" for "java/util/Map".
std::string class_name_of(std::string_view internal_name);
// "(int, java.lang.String[])" for "(I[Ljava/lang/String;)V".
std::string parameters_of(std::string_view descriptor);

}  // namespace erecord::jvm
