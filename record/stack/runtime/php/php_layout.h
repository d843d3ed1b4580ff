// What both halves know of PHP's structs. Valid as C and as C++.
#pragma once

#include "record/stack/runtime/frame_words.h"

struct php_layout {
    // Variables, as `find_variable` gives them. The last one points at the table of functions that
    // are called without a frame, and is 0 before 8.4.
    __u64 executor_globals;
    __u64 sapi_globals;
    __u64 frameless_functions;
    // The address of zend_generator_resume, under its size.
    __u64 resume_code;
    // Offsets in executor_globals: of the innermost frame, and of the instruction that threw last.
    // Those that unwind a frame follow that.
    __u16 current_frame;
    __u16 thrower;
    // Offset in sapi_globals, of the time at which the request began.
    __u16 request_time;
    // Offsets in a zend_op_array. Its first and last line follow the file.
    __u8 function_length;
    __u8 function_instructions;
    __u8 function_file;
    // Offsets in a zend_generator.
    __u8 generator_frame;
    __u8 generator_parent;
    // Among the PRESERVED_REGISTERS, the indexes of the two that the loop reserves.
    __u8 frame_register;
    __u8 instruction_register;
};

// A frame is its function's address under flags, its line, and its function's fingerprint. PHP
// copies a function for each closure, and may compile it anew for each request. So the fingerprint
// covers what the function is called and no address, and one reading names all copies.
#define WORDS_PER_PHP_FRAME 3

// A generator in `yield from`. Each run of these is pushed outermost first. Its last has
// FRAME_IS_ENTRY where the generator that they wait for has returned, and has no frame any more.
#define FRAME_DELEGATES FRAME_FIRST_OWN_FLAG
// An internal function that has no frame of its own.
#define FRAME_IS_FRAMELESS (FRAME_FIRST_OWN_FLAG << 1)
// The function was not in memory, and has no fingerprint.
#define FRAME_FUNCTION_UNREAD (FRAME_FIRST_OWN_FLAG << 2)
// The instruction was not in memory, so its index stands in place of the line.
#define FRAME_LINE_UNREAD (FRAME_FIRST_OWN_FLAG << 3)
// Of the leaf: its loop may not have been called yet, or may have returned.
#define FRAME_MAY_LACK_LOOP (FRAME_FIRST_OWN_FLAG << 4)
// Of the leaf: the sample is not of the process's first thread.
#define FRAME_ON_OTHER_THREAD (FRAME_FIRST_OWN_FLAG << 5)
// From this bit on, what php_inclusion says of the frame's instruction.
#define FRAME_INCLUSION_SHIFT 59

// Indexes of words.
enum php_function { FUNCTION_TYPE, FUNCTION_NAME, FUNCTION_CLASS, COMMON_FUNCTION_WORDS };
enum php_string { STRING_TYPE, STRING_LENGTH = 2, STRING_WORDS };
enum php_instruction { INSTRUCTION_RESULT = 2, INSTRUCTION_LINE, INSTRUCTION_WORDS };

#define PHP_CLASS_NAME_OFFSET 8
#define PHP_STRING_HEADER_BYTES (STRING_WORDS * sizeof(__u64))
#define PHP_INSTRUCTION_BYTES (INSTRUCTION_WORDS * sizeof(__u64))
#define PHP_OPCODE(instruction) ((instruction)[INSTRUCTION_LINE] >> 32 & 0xff)
#define PHP_EXTENDED_VALUE(instruction) ((instruction)[INSTRUCTION_RESULT] >> 32)

enum php_function_type { PHP_INTERNAL_FUNCTION = 1, PHP_USER_FUNCTION = 2, PHP_EVAL_CODE = 4 };

SHARED_FUNCTION int is_internal_php_function(const __u64* function) {
    return (__u8)function[FUNCTION_TYPE] == PHP_INTERNAL_FUNCTION;
}

SHARED_FUNCTION int is_user_php_function(const __u64* function) {
    const __u8 type = function[FUNCTION_TYPE];
    return type == PHP_USER_FUNCTION || type == PHP_EVAL_CODE;
}

// False also for one that was freed, whose first word is then a pointer.
SHARED_FUNCTION int is_php_string(const __u64* header) {
    const __u64 string_type = 6;
    const __u64 flags = 0x3f0;
    return (header[STRING_TYPE] >> 32 & ~flags) == string_type;
}

SHARED_FUNCTION __u64 user_php_function_bytes(const struct php_layout* layout) {
    return layout->function_file + 2 * sizeof(__u64);
}

// These two give 0 for an internal function.
SHARED_FUNCTION __u64 php_file(const struct php_layout* layout, const __u64* function) {
    return is_user_php_function(function) ? field_at(function, layout->function_file) : 0;
}

// The last line over the first.
SHARED_FUNCTION __u64 php_lines(const struct php_layout* layout, const __u64* function) {
    return is_user_php_function(function)
               ? field_at(function, layout->function_file + sizeof(__u64))
               : 0;
}

// One bit for each of eval, include, include_once, require and require_once, or 0.
SHARED_FUNCTION __u64 php_inclusion(const __u64* instruction) {
    const __u64 include_or_eval = 73;
    return PHP_OPCODE(instruction) == include_or_eval ? PHP_EXTENDED_VALUE(instruction) & 0x1f : 0;
}

// The fingerprint of a text covers its length, and so many of its last bytes.
#define PHP_TAIL_WORDS 32
#define PHP_TAIL_BYTES (PHP_TAIL_WORDS * sizeof(__u64))
// That of a name, class or file which a function does not have.
#define PHP_NO_TEXT_PRINT 2

// What lies in `tail` past the text does not count. Never 0.
SHARED_FUNCTION __u64 print_of_php_text(const __u64* tail, __u64 bytes) {
    __u64 print = bytes;
    for (__u64 word = 0; word < PHP_TAIL_WORDS && word * sizeof(__u64) < bytes; word++) {
        const __u64 rest = bytes - word * sizeof(__u64);
        print = mix(print, rest < sizeof(__u64) ? tail[word] << (64 - 8 * rest) : tail[word]);
    }
    return print | 1;
}

// Each text is given by its fingerprint, or all three by their addresses.
SHARED_FUNCTION __u64 print_of_php_function(__u64 lines, __u64 name, __u64 class_name, __u64 file) {
    return mix(mix(mix(mix(1, lines), name), class_name), file);
}

// For FRAME_TEXT_UNREAD.
SHARED_FUNCTION __u64 print_of_php_fields(const struct php_layout* layout, const __u64* function) {
    return print_of_php_function(php_lines(layout, function), function[FUNCTION_NAME],
                                 function[FUNCTION_CLASS], php_file(layout, function));
}
