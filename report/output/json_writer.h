#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <type_traits>

#include "report/output/output_file.h"

namespace ereport {

// Streams JSON that is also safe inside a <script> element. A page's columns have millions of
// numbers, which as a tree of values would take many times their size.
class JsonWriter {
public:
    explicit JsonWriter(OutputFile& output) : output_(output) {}

    // `key` is empty for an element of an array. Text must be printable.
    template <typename Value>
    void put(std::string_view key, const Value& value) {
        begin(key);
        if constexpr (std::is_arithmetic_v<Value>) {
            output_.write(fmt::format("{}", value));
        } else {
            write_text(value);
        }
    }

    template <typename Body>
    void object(std::string_view key, Body body) {
        nest(key, "{}", body);
    }

    template <typename Body>
    void array(std::string_view key, Body body) {
        nest(key, "[]", body);
    }

    // An array of what `get` makes of each row.
    template <typename Rows, typename Get>
    void column(std::string_view key, const Rows& rows, Get get) {
        array(key, [&] {
            for (const auto& row : rows) {
                put({}, get(row));
            }
        });
    }

private:
    template <typename Body>
    void nest(std::string_view key, std::string_view brackets, Body body) {
        begin(key);
        output_.write(brackets.substr(0, 1));
        is_first_ = true;
        body();
        output_.write(brackets.substr(1));
        is_first_ = false;
    }

    void begin(std::string_view key);
    void write_text(std::string_view text);

    OutputFile& output_;
    bool is_first_ = true;
};

}  // namespace ereport
