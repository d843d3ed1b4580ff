#pragma once

#include <array>
#include <cstdint>

namespace erecord::php {

// Offsets, from the headers of a build that is neither thread-safe nor for debugging.
struct Version {
    uint32_t major;
    uint32_t minor;
    // current_execute_data and opline_before_exception, in executor_globals.
    uint16_t current_frame;
    uint16_t thrower;
    // last, opcodes and filename, in a zend_op_array.
    uint8_t function_length;
    uint8_t function_instructions;
    uint8_t function_file;
    // execute_data and node.parent, in a zend_generator.
    uint8_t generator_frame = 56;
    uint8_t generator_parent = 152;
};

inline constexpr std::array kVersions{
    Version{7, 4, 488, 880, 60, 64, 136, 64, 160}, Version{8, 0, 488, 880, 68, 72, 144},
    Version{8, 1, 488, 880, 68, 72, 144},          Version{8, 2, 488, 880, 80, 88, 152},
    Version{8, 3, 488, 880, 76, 80, 144},          Version{8, 4, 488, 952, 96, 104, 168},
    Version{8, 5, 512, 976, 96, 104, 168},
};

}  // namespace erecord::php
