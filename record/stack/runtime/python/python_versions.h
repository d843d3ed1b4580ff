// Where each version of CPython keeps things, on 64-bit CPUs. tests/runtimes checks the rows
// against each version's own backtraces, and that of 3.15 without the GIL against its headers.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "record/stack/runtime/frame_words.h"
#include "record/stack/runtime/python/python_layout.h"
#include "record/stack/runtime/python/python_lines.h"

namespace erecord {

struct PythonVersion {
    uint32_t minor = 0;
    bool is_free_threaded = false;
    python_layout layout{};
    // In _PyRuntime. 0 where that tells it itself, and the offsets in an interpreter too.
    uint8_t runtime_interpreters = 0;
    // Frames that have not reached this instruction are in no traceback.
    uint8_t code_first_traceable = NO_FIELD;
    PythonLineFormat line_format{};
    // The thread-local variable that holds a thread's state, where no pthread key does.
    std::string_view state_variable;
    // A file is read only if its own table of offsets agrees with this row.
    bool is_checked_against_file = false;
};

inline constexpr PythonVersion kPython3_8{
    .minor = 8,
    .layout = {.thread_id = 176,
               .thread_frame = 24,
               .thread_cframe = NO_FIELD,
               .cframe_frame = NO_FIELD,
               .frame_bytes = 112,
               .frame_code = 32,
               .frame_previous = 24,
               .frame_position = 104,
               .frame_owner = NO_FIELD,
               .frame_is_entry = NO_FIELD,
               .frame_copy = NO_FIELD,
               .position_unit = 1,
               .code_instructions = NO_FIELD,
               .code_first_line = 40,
               .code_file = 104,
               .code_name = 112,
               .code_lines = 120,
               .code_version = NO_FIELD,
               .code_copies = NO_FIELD,
               .code_bytes = 144,
               .text_kind_bit = 2,
               .ascii_header_bytes = 48,
               .text_header_bytes = 72,
               .interpreter_next = 0,
               .interpreter_threads = 8},
    .runtime_interpreters = 32,
    .line_format = PythonLineFormat::kIncrements,
};

// Each later one lists what it changed.

inline constexpr PythonVersion kPython3_9 = [] {
    PythonVersion next = kPython3_8;
    next.minor = 9;
    return next;
}();

inline constexpr PythonVersion kPython3_10 = [] {
    PythonVersion next = kPython3_9;
    next.minor = 10;
    next.layout.frame_bytes = 104;
    next.layout.frame_position = 96;
    next.layout.position_unit = 2;
    next.line_format = PythonLineFormat::kRanges;
    return next;
}();

inline constexpr PythonVersion kPython3_11 = [] {
    PythonVersion next = kPython3_10;
    next.minor = 11;
    next.layout.thread_id = 152;
    next.layout.thread_frame = NO_FIELD;
    next.layout.thread_cframe = 56;
    next.layout.cframe_frame = 8;
    next.layout.frame_bytes = 72;
    next.layout.frame_previous = 48;
    next.layout.frame_position = 56;
    next.layout.frame_owner = 69;
    next.layout.frame_is_entry = 68;
    next.layout.position_unit = 0;
    next.layout.code_instructions = 184;
    next.layout.code_first_line = 72;
    next.layout.code_file = 112;
    next.layout.code_name = 128;
    next.layout.code_lines = 136;
    next.layout.interpreter_threads = 16;
    next.runtime_interpreters = 40;
    next.code_first_traceable = 168;
    next.line_format = PythonLineFormat::kLocations;
    return next;
}();

inline constexpr PythonVersion kPython3_12 = [] {
    PythonVersion next = kPython3_11;
    next.minor = 12;
    next.layout.thread_id = 136;
    next.layout.cframe_frame = 0;
    next.layout.frame_code = 0;
    next.layout.frame_previous = 8;
    next.layout.frame_owner = 70;
    next.layout.frame_is_entry = NO_FIELD;
    next.layout.code_instructions = 192;
    next.layout.code_first_line = 68;
    next.layout.code_version = 92;
    next.layout.ascii_header_bytes = 40;
    next.layout.text_header_bytes = 56;
    next.layout.interpreter_threads = 72;
    next.code_first_traceable = 176;
    return next;
}();

inline constexpr PythonVersion kPython3_13 = [] {
    PythonVersion next = kPython3_12;
    next.minor = 13;
    next.layout.thread_id = 152;
    next.layout.thread_frame = 72;
    next.layout.thread_cframe = NO_FIELD;
    next.layout.cframe_frame = NO_FIELD;
    next.layout.code_instructions = 200;
    next.layout.interpreter_threads = 0;
    next.runtime_interpreters = 0;
    next.code_first_traceable = 184;
    return next;
}();

inline constexpr PythonVersion kPython3_14 = [] {
    PythonVersion next = kPython3_13;
    next.minor = 14;
    next.layout.frame_bytes = 80;
    next.layout.frame_owner = 74;
    next.layout.code_instructions = 208;
    next.code_first_traceable = 192;
    return next;
}();

inline constexpr PythonVersion kPython3_15 = [] {
    PythonVersion next = kPython3_14;
    next.minor = 15;
    next.layout.thread_id = 176;
    next.layout.has_base_frame = true;
    next.state_variable = "_Py_tss_gilstate";
    next.is_checked_against_file = true;
    return next;
}();

// An object's head gains its owning thread and a second count of references.
constexpr PythonVersion without_gil(PythonVersion row) {
    python_layout& layout = row.layout;
    row.is_free_threaded = true;
    layout.longer_head_bytes = 16;
    for (__u8* offset :
         {&layout.code_instructions, &layout.code_first_line, &layout.code_file, &layout.code_name,
          &layout.code_lines, &layout.code_version, &layout.code_bytes, &layout.ascii_header_bytes,
          &layout.text_header_bytes, &row.code_first_traceable}) {
        *offset += layout.longer_head_bytes;
    }
    if (row.minor >= 14) {
        layout.frame_copy = 72;
        layout.frame_owner = 78;
        layout.code_copies = 224;
        layout.code_bytes = layout.code_instructions = 232;
        layout.text_kind_bit = 8;
    }
    return row;
}

inline constexpr std::array kPythonVersions{kPython3_8,
                                            kPython3_9,
                                            kPython3_10,
                                            kPython3_11,
                                            kPython3_12,
                                            kPython3_13,
                                            without_gil(kPython3_13),
                                            kPython3_14,
                                            without_gil(kPython3_14),
                                            kPython3_15,
                                            without_gil(kPython3_15)};

// Null for one that is not known.
constexpr const PythonVersion* find_python_version(uint32_t minor, bool is_free_threaded) {
    for (const PythonVersion& row : kPythonVersions) {
        if (row.minor == minor && row.is_free_threaded == is_free_threaded) {
            return &row;
        }
    }
    return nullptr;
}

}  // namespace erecord
