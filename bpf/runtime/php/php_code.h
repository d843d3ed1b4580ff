// Telling PHP's functions by their names, classes and files.
#pragma once

#include "bpf/runtime/lasting_objects.h"
#include "bpf/runtime/php/php_walk.h"
#include "bpf/runtime/variables.h"
#include "bpf/runtime/walker.h"

// Of a function's slot: `word` is its last line over its count of instructions, and `instructions`
// their address under the flags of its frames. That address is 0 for an internal function.
#define LENGTH_OF(code) ((__u32)(code)->word)
#define LAST_LINE_OF(code) ((code)->word >> 32)
#define FLAGS_OF(code) ((code)->instructions >> ADDRESS_BITS << ADDRESS_BITS)

// Most names and paths fit, so they take one read.
#define SHORT_STRING_BYTES 96
// In place of a text's fingerprint.
#define TEXT_IS_FREED 4
// Among a function's flags: it stands for a missing method, until __call takes its frame.
#define IS_TRAMPOLINE (1ULL << (32 + 18))
// Those that may be freed at any time. A closure has bit 20 in 7.4, and bit 22 from then on.
#define MAY_BE_COPY (IS_TRAMPOLINE | 1ULL << (32 + 20) | 1ULL << (32 + 22))

// Verified once, whatever the length. It is the seventh call in a row, and Linux allows eight.
__noinline __u64 print_text_in_table(__u64 bytes) {
    struct sample* sample = this_cpu_sample();
    return sample ? print_of_php_text(&walk_of(sample)->table[STRING_WORDS], bytes) : 0;
}

// 0 where it cannot be read.
__noinline __u64 read_php_text_print(__u64 address) {
    struct sample* sample = this_cpu_sample();
    if (!sample || !address) {
        return PHP_NO_TEXT_PRINT;
    }
    struct known_object* known = slot_for(sample, address);
    if (holds(known, sample, address)) {
        return known->print;
    }
    __u64* string = walk_of(sample)->table;
    __u64 taken = address % PAGE_BYTES + SHORT_STRING_BYTES <= PAGE_BYTES ? SHORT_STRING_BYTES
                                                                          : PHP_STRING_HEADER_BYTES;
    if (!read_user(string, taken, address)) {
        return 0;
    }
    if (!is_php_string(string)) {
        return TEXT_IS_FREED;
    }
    __u64 bytes = string[STRING_LENGTH];
    if (bytes > taken - PHP_STRING_HEADER_BYTES) {
        __u64 tail = bytes;
        barrier_var(tail);
        if (tail > PHP_TAIL_BYTES) {
            tail = PHP_TAIL_BYTES;
        }
        if (!read_user(&string[STRING_WORDS], tail,
                       address + PHP_STRING_HEADER_BYTES + bytes - tail)) {
            return 0;
        }
    }
    claim(known, sample, address);
    return known->print = print_text_in_table(bytes);
}

static __always_inline __u64 read_class_print(__u64 owner) {
    if (!owner) {
        return PHP_NO_TEXT_PRINT;
    }
    __u64 name = read_word(owner + PHP_CLASS_NAME_OFFSET);
    return name ? read_php_text_print(name) : 0;
}

// Into the walk's `object`. An internal function is shorter, and may end its mapping.
static __always_inline bool read_function(struct sample* sample, __u64 address) {
    __u64* function = walk_of(sample)->object;
    __u64 bytes = (__u8)user_php_function_bytes(layout_of(sample));
    return read_user(function, bytes, address) ||
           (read_user(function, COMMON_FUNCTION_WORDS * sizeof(__u64), address) &&
            !is_user_php_function(function));
}

// Its code may be gone within milliseconds, when the request ends. So a function counts as shown
// only once a sample has had room to take its name along. False until then.
static __always_inline bool show_function(struct sample* sample, __u64 address, __u64 print) {
    struct interpreter_walk* walk = walk_of(sample);
    if (walk->new_codes >= MOST_NEW_CODES) {
        walk->needs |= NEEDS_RECORDER;
        return false;
    }
    if (is_first_showing(sample, 0, print)) {
        walk->new_code[walk->new_codes++ % MOST_NEW_CODES] = address;
    }
    return true;
}

// A function with a name, its class and its texts all live until the request ends. The time is 0
// from the start of a request until PHP is asked for it, which most servers do at once.
static __always_inline __u64 read_request_era(struct sample* sample) {
    const struct php_layout* layout = layout_of(sample);
    __u64 time = read_word(address_of_variable(layout->sapi_globals) + layout->request_time);
    return time ? era_of_program(sample, time) : 0;
}

// Of the function in the walk's `object`, which lies at `address`. 0 where a text cannot be read,
// or else TEXT_IS_FREED where one is.
static __always_inline __u64 find_function_print(struct sample* sample, __u64 address) {
    const struct php_layout* layout = layout_of(sample);
    const __u64* function = walk_of(sample)->object;
    bool is_lasting = function[FUNCTION_NAME] && !(function[FUNCTION_TYPE] & MAY_BE_COPY);
    __u64 era = is_lasting ? php_of(sample)->era : 0;
    __u64 key = mix(address, print_of_php_fields(layout, function));
    struct known_object kept;
    if (recall(era, key, &kept)) {
        return kept.word;
    }
    __u64 name = read_php_text_print(function[FUNCTION_NAME]);
    __u64 class_name = read_class_print(function[FUNCTION_CLASS]);
    __u64 file = read_php_text_print(php_file(layout, function));
    if (!name || !class_name || !file) {
        return 0;
    }
    if (name == TEXT_IS_FREED || class_name == TEXT_IS_FREED || file == TEXT_IS_FREED) {
        return TEXT_IS_FREED;
    }
    kept = (struct known_object){
        .word = print_of_php_function(php_lines(layout, function), name, class_name, file)};
    if (show_function(sample, address, kept.word)) {
        keep(era, key, &kept);
    }
    return kept.word;
}

// Fills the function's slot. False for what is no function, or none any more.
//
// A process maps a page of opcache's shared memory only as it touches it, and BPF cannot read one
// before that. The recorder can, and later samples then find it mapped.
__noinline int learn_php_function(__u64 address) {
    struct sample* sample = this_cpu_sample();
    if (!sample || !may_be_object(address)) {
        return false;
    }
    const struct php_layout* layout = layout_of(sample);
    const __u64* function = walk_of(sample)->object;
    struct known_object code = {};
    if (!read_function(sample, address)) {
        code.instructions = FRAME_FUNCTION_UNREAD;
    } else if (is_user_php_function(function) && !(function[FUNCTION_TYPE] & IS_TRAMPOLINE)) {
        code.instructions = ADDRESS_OF(field_at(function, layout->function_instructions));
        code.word = php_lines(layout, function) >> 32 << 32 |
                    (__u32)field_at(function, layout->function_length);
    } else if (!is_internal_php_function(function)) {
        return false;
    }
    if (!FLAGS_OF(&code)) {
        code.print = find_function_print(sample, address);
        if (code.print == TEXT_IS_FREED) {
            return false;
        }
        if (!code.print) {
            code.print = print_of_php_fields(layout, function);
            code.instructions |= FRAME_TEXT_UNREAD;
        }
    }
    walk_of(sample)->needs |= FLAGS_OF(&code) ? NEEDS_RECORDER : 0;
    claim(&code, sample, address);
    *slot_for(sample, address) = code;
    return true;
}

// Null for what is no function. It lasts until the next call.
static __always_inline const struct known_object* find_function(struct sample* sample,
                                                                __u64 address) {
    const struct known_object* code = slot_for(sample, address);
    return holds(code, sample, address) || learn_php_function(address) ? code : NULL;
}

__noinline int add_php_text_memory(__u64 address) {
    if (address) {
        add_memory(address,
                   PHP_STRING_HEADER_BYTES + read_word(address + STRING_LENGTH * sizeof(__u64)));
    }
    return 0;
}

static __always_inline void add_code_memory(struct sample* sample, __u64 address) {
    const struct php_layout* layout = layout_of(sample);
    const __u64* function = walk_of(sample)->object;
    if (!read_function(sample, address)) {
        return;
    }
    add_memory(address, is_user_php_function(function) ? user_php_function_bytes(layout)
                                                       : COMMON_FUNCTION_WORDS * sizeof(__u64));
    add_php_text_memory(function[FUNCTION_NAME]);
    add_php_text_memory(php_file(layout, function));
    if (function[FUNCTION_CLASS]) {
        add_memory(function[FUNCTION_CLASS] + PHP_CLASS_NAME_OFFSET, sizeof(__u64));
        add_php_text_memory(read_word(function[FUNCTION_CLASS] + PHP_CLASS_NAME_OFFSET));
    }
}
