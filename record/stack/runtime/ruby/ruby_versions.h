// Where each version of Ruby keeps things, on 64-bit CPUs. tests/runtimes checks every row against
// that version's own backtraces.
#pragma once

#include <array>

#include "record/stack/runtime/ruby/ruby_layout.h"

namespace erecord {

// Where a class keeps its name, and a singleton class its object.
enum class RubyClassNames { kVariableTable, kVariablesByShape, kFields };

// Which of the methods that Ruby itself has in Ruby a backtrace shows as if they were in C.
enum class RubyBuiltins { kNone, kThoseForYjit, kAll };

struct RubyVersion {
    uint32_t major = 0;
    uint32_t minor = 0;
    ruby_layout layout{};
    RubyClassNames class_names{};
    uint64_t singleton_flag = 0;
    uint64_t embedded_length_mask = 0;
    uint64_t last_operator_id = 0;
    bool first_line_is_tagged = false;
    // A backtrace shows a `rescue` or `ensure` clause as a line of its method.
    bool folds_rescue = false;
    RubyBuiltins disguised = RubyBuiltins::kNone;
    // In a class, for kFields.
    uint64_t class_path = 152;
    uint64_t attached_object = 128;
};

inline constexpr RubyVersion kRuby3_1{
    .major = 3,
    .minor = 1,
    .layout = {.thread_context = 40,
               .frame_bytes = 64,
               .body_lines = 120,
               .embedded_text = 16,
               .old_flags = 0x60},
    .class_names = RubyClassNames::kVariableTable,
    .singleton_flag = 0x1000,
    .embedded_length_mask = 0x03,
    .last_operator_id = 169,
    .first_line_is_tagged = true,
};

inline constexpr RubyVersion kRuby3_2{
    .major = 3,
    .minor = 2,
    .layout = {.thread_context = 48,
               .frame_bytes = 64,
               .body_lines = 112,
               .embedded_text = 24,
               .old_flags = 0x60},
    .class_names = RubyClassNames::kVariablesByShape,
    .singleton_flag = 0x1000,
    .embedded_length_mask = 0x7f,
    .last_operator_id = 169,
};

inline constexpr RubyVersion kRuby3_3{
    .major = 3,
    .minor = 3,
    .layout = {.thread_context = 48,
               .frame_bytes = 56,
               .body_lines = 112,
               .embedded_text = 24,
               .old_flags = 0x20},
    .class_names = RubyClassNames::kFields,
    .singleton_flag = 0x1000,
    .embedded_length_mask = 0x7f,
    .last_operator_id = 169,
};

inline constexpr RubyVersion kRuby3_4{
    .major = 3,
    .minor = 4,
    .layout = {.thread_context = 48,
               .frame_bytes = 56,
               .body_lines = 112,
               .embedded_text = 24,
               .old_flags = 0x20},
    .class_names = RubyClassNames::kFields,
    .singleton_flag = 0x2000,
    .embedded_length_mask = 0x7f,
    .last_operator_id = 170,
    .folds_rescue = true,
    .disguised = RubyBuiltins::kThoseForYjit,
};

inline constexpr RubyVersion kRuby4_0 = [] {
    RubyVersion next = kRuby3_4;
    next.major = 4;
    next.minor = 0;
    next.last_operator_id = 171;
    next.disguised = RubyBuiltins::kAll;
    next.attached_object = 136;
    return next;
}();

inline constexpr std::array kRubyVersions{kRuby3_1, kRuby3_2, kRuby3_3, kRuby3_4, kRuby4_0};

// Null for one that is not known.
constexpr const RubyVersion* find_ruby_version(uint32_t major, uint32_t minor) {
    for (const RubyVersion& row : kRubyVersions) {
        if (row.major == major && row.minor == minor) {
            return &row;
        }
    }
    return nullptr;
}

}  // namespace erecord
