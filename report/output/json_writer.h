#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace ereport {

struct JsonStyle {
    // After commas and colons.
    bool has_blanks = false;
    // With any, each member has a line of its own.
    size_t indent = 0;
    // Escapes `<` too, and all by number.
    bool is_in_script = false;
    // Writes 1.0 where 1 would do, for readers that tell the two types apart.
    bool marks_fractions = false;
};

inline constexpr JsonStyle kJsonInScript{.is_in_script = true};
inline constexpr JsonStyle kJsonOnOneLine{.has_blanks = true};
inline constexpr JsonStyle kJsonIndented{.has_blanks = true, .indent = 2, .marks_fractions = true};

// Streams JSON. A page's columns have millions of numbers, which as a tree of values would take
// many times their size. All keys and text must be printable.
class JsonWriter {
public:
    // It counts only inside an object. A literal must need no escapes, and is not searched for any.
    struct Key {
        Key() = default;
        consteval Key(const char* literal) : text(literal), is_literal(true) {}
        Key(std::string_view any) : text(any) {}
        Key(const std::string& any) : text(any) {}

        std::string_view text;
        bool is_literal = false;
    };
    // Text that escape() has made, for what is written many times.
    struct Escaped {
        std::string_view text;
    };

    JsonWriter(const JsonStyle& style, std::function<void(std::string_view)> write)
        : style_(style), write_(std::move(write)) {}

    template <typename Value>
    void put(Key key, const Value& value) {
        begin(key);
        if constexpr (std::is_same_v<Value, bool>) {
            add(value ? "true" : "false");
        } else if constexpr (std::is_integral_v<Value>) {
            const fmt::format_int digits(value);
            add({digits.data(), digits.size()});
        } else {
            add_value(value);
        }
    }

    template <typename Value>
    void put(Key key, const std::optional<Value>& value) {
        value ? put(key, *value) : put(key, nullptr);
    }

    void put(Key key, std::nullptr_t) {
        begin(key);
        add("null");
    }

    template <typename Body>
    void object(Key key, Body body) {
        const bool was_in_object = open(key, '{');
        body();
        close('}', was_in_object);
    }

    template <typename Body>
    void array(Key key, Body body) {
        const bool was_in_object = open(key, '[');
        body();
        close(']', was_in_object);
    }

    // An array of what `get` makes of each row.
    template <typename Rows, typename Get>
    void column(Key key, const Rows& rows, Get get) {
        array(key, [&] {
            for (const auto& row : rows) {
                put({}, get(row));
            }
        });
    }

    // After an outermost value, which another may then follow.
    void end_line();
    void flush();

    std::string escape(std::string_view text) const;

private:
    void add(std::string_view text) { buffer_.append(text); }
    void add_mark(char mark, bool with_blank) {
        buffer_.push_back(mark);
        if (with_blank) {
            buffer_.push_back(' ');
        }
    }
    void add_value(double number);
    void add_value(std::string_view text);
    void add_value(Escaped escaped) {
        const size_t start = buffer_.size();
        buffer_.resize(start + escaped.text.size() + 2);
        buffer_[start] = '"';
        *std::ranges::copy(escaped.text, &buffer_[start + 1]).out = '"';
    }
    bool needs_escape(char byte) const {
        return byte == '"' || byte == '\\' || (byte == '<' && style_.is_in_script);
    }
    void break_line();

    void begin(Key key) {
        constexpr size_t kBufferBytes = size_t{64} << 10;
        if (buffer_.size() >= kBufferBytes) {
            flush();
        }
        if (!std::exchange(is_first_, false)) {
            add_mark(',', style_.has_blanks && style_.indent == 0);
        }
        if (style_.indent > 0 && depth_ > 0) {
            break_line();
        }
        if (is_in_object_) {
            key.is_literal ? add_value(Escaped{key.text}) : add_value(key.text);
            add_mark(':', style_.has_blanks);
        }
    }

    bool open(Key key, char bracket) {
        begin(key);
        buffer_.push_back(bracket);
        ++depth_;
        is_first_ = true;
        return std::exchange(is_in_object_, bracket == '{');
    }

    void close(char bracket, bool was_in_object) {
        --depth_;
        if (!std::exchange(is_first_, false) && style_.indent > 0) {
            break_line();
        }
        buffer_.push_back(bracket);
        is_in_object_ = was_in_object;
    }

    JsonStyle style_;
    std::function<void(std::string_view)> write_;
    fmt::memory_buffer buffer_;
    size_t depth_ = 0;
    bool is_in_object_ = false;
    bool is_first_ = true;
};

}  // namespace ereport
