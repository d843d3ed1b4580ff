#pragma once

#include <array>
#include <concepts>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <vector>

#include "format/base/byte_reader.h"

// ClickHouse's RowBinary. A row is a struct whose `columns(row, visit)` calls `visit(name, field)`
// for each column in turn, or else a tuple or a single value.
namespace ereport::fleet {

template <typename Row>
concept HasColumns = requires(Row row) {
    Row::columns(row, [](std::string_view, auto&) {});
};

template <typename Value>
inline constexpr bool kIsList = false;
template <typename Element>
inline constexpr bool kIsList<std::vector<Element>> = true;
template <>
inline constexpr bool kIsList<std::string> = true;

template <typename Value>
inline constexpr bool kIsTuple = false;
template <typename... Element>
inline constexpr bool kIsTuple<std::tuple<Element...>> = true;

// Whether its bytes in memory are its encoding.
template <typename Value>
concept IsFlat =
    std::has_unique_object_representations_v<Value> && !HasColumns<Value> && !kIsTuple<Value>;

template <typename Value>
void encode(const Value& value, std::string& bytes) {
    if constexpr (HasColumns<Value>) {
        Value::columns(value, [&](std::string_view, const auto& field) { encode(field, bytes); });
    } else if constexpr (kIsList<Value>) {
        size_t size = value.size();
        for (; size >= 0x80; size >>= 7) {
            bytes += static_cast<char>(size | 0x80);
        }
        bytes += static_cast<char>(size);
        if constexpr (IsFlat<typename Value::value_type>) {
            bytes.append(reinterpret_cast<const char*>(value.data()),
                         value.size() * sizeof(value[0]));
        } else {
            for (const auto& element : value) {
                encode(element, bytes);
            }
        }
    } else {
        static_assert(IsFlat<Value>);
        bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    }
}

template <typename Value>
void decode(ecap::ByteReader& reader, Value& value) {
    if constexpr (HasColumns<Value>) {
        Value::columns(value, [&](std::string_view, auto& field) { decode(reader, field); });
    } else if constexpr (kIsTuple<Value>) {
        std::apply([&](auto&... fields) { (decode(reader, fields), ...); }, value);
    } else if constexpr (kIsList<Value>) {
        const uint64_t size = reader.uleb();
        if (size > reader.remaining()) {
            return reader.fail();
        }
        value.resize(size);
        if constexpr (IsFlat<typename Value::value_type>) {
            reader.bytes(size * sizeof(value[0]))
                .copy(reinterpret_cast<char*>(value.data()), SIZE_MAX);
        } else {
            for (auto& element : value) {
                decode(reader, element);
            }
        }
    } else {
        value = reader.read<Value>();
    }
}

template <typename Value>
std::string type_name() {
    if constexpr (std::same_as<Value, std::string>) {
        return "String";
    } else if constexpr (kIsList<Value>) {
        return "Array(" + type_name<typename Value::value_type>() + ")";
    } else {
        static_assert(std::unsigned_integral<Value>);
        return "UInt" + std::to_string(8 * sizeof(Value));
    }
}

// "a UInt64, b String".
template <HasColumns Row>
std::string typed_column_list() {
    std::string list;
    const Row row{};
    Row::columns(row, [&]<typename Value>(std::string_view name, const Value&) {
        list.append(list.empty() ? "" : ", ").append(name).append(" ").append(type_name<Value>());
    });
    return list;
}

// An expression for each column that is not to be read as it is stored.
using Expressions = std::map<std::string_view, std::string>;

// "a, b, c".
template <HasColumns Row>
std::string column_list(const Expressions& expressions = {}) {
    std::string list;
    const Row row{};
    Row::columns(row, [&](std::string_view name, const auto&) {
        const auto found = expressions.find(name);
        list.append(list.empty() ? "" : ", ")
            .append(found != expressions.end() ? found->second : name);
    });
    return list;
}

}  // namespace ereport::fleet
