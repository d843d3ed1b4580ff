// Where the V8 of each Node keeps things, on 64-bit CPUs and without pointer compression. V8's own
// table for debuggers lacks half of this, and some builds hide it. tests/node checks every row
// against that version's own backtraces.
#pragma once

#include <array>
#include <cstdint>

namespace erecord::node {

// V8's instance types, which an object's map tells.
struct ObjectTypes {
    // That of the tables of positions.
    uint16_t bytes;
    uint16_t bytecode;
    uint16_t code;
    // What holds the instructions. Up to Node 18 that is the Code itself.
    uint16_t instructions;
    uint16_t interpreter_data;
    uint16_t shared;
    uint16_t scope;
    uint16_t script;
    uint16_t regexp;
    uint16_t wasm_instance;
    // A debugger puts this between a function and its script. 0 where it does not.
    uint16_t debug_info = 0;
};

// What a frame that runs no JavaScript has in the place of a context, halved.
struct FrameTypes {
    uint8_t builtin_exit;
    uint8_t wasm;
    uint8_t wasm_to_js;
    // 0 where it has none.
    uint8_t wasm_segment = 0;
};

// From the start of the Heap, which lies inside the Isolate.
struct HeapFields {
    uint32_t in_isolate;
    uint16_t isolate;
    uint16_t state;
    uint16_t full_collections;
    uint16_t last_collection_time;
    uint16_t tracer;
    // Of the Isolate, past the end of the Heap.
    uint16_t birth_time;
    // From the start of the Isolate: what its thread is doing.
    uint16_t activity;
};

struct CodeFields {
    uint8_t header_bytes;
    // The bytecode of baseline code, or the deoptimization data of optimized code.
    uint8_t origin;
    uint8_t positions;
    uint8_t flags;
    uint8_t size;
    // The two optimizing compilers' kinds follow it.
    uint8_t baseline_kind;
    uint8_t regexp_kind;
    // In its table of safepoints.
    uint8_t safepoint_count = 0;
};

// In a SharedFunctionInfo.
struct SharedFields {
    uint8_t builtin;
    uint8_t scope;
    uint8_t script;
    uint8_t literal_id;
};

struct WasmFields {
    // From object to object, from an instance to the one that holds its NativeModule. 0 ends it.
    std::array<uint16_t, 3> path;
    // In the NativeModule: its bytes, and the root of its tree of code.
    uint16_t bytes;
    uint16_t code_tree;
    // So many pthread mutexes lie before that root, which counts each as 40 bytes.
    uint8_t mutexes;
    // In a WasmCode.
    uint8_t size;
    uint8_t index;
    // It has a table of the calls that it inlines.
    bool inlines = false;
};

struct Version {
    uint32_t node;
    uint32_t v8_major;
    uint32_t v8_minor;
    ObjectTypes types;
    FrameTypes frames;
    HeapFields heap;
    CodeFields code;
    SharedFields shared;
    WasmFields wasm;
    uint8_t function_shared;
    uint8_t bytecode_header_bytes;
    uint8_t bytecode_positions;
    uint8_t page_flags;
    // How far below the frame pointer a frame has its feedback vector, if it has one.
    uint8_t frame_feedback;
    // The kind of scope that has one field more, or none.
    uint8_t module_scope = UINT8_MAX;
    // A scope opens with plain flags and has its place in the source among its fixed fields.
    bool scope_has_fixed_place = false;
    // Deoptimization data has a second array of literals, and its function is in a wrapper.
    bool has_protected_literals = false;
    // The flags below each distance in a table of positions.
    uint8_t position_flag_bits = 1;
};

inline constexpr Version kNode18{
    .node = 18,
    .v8_major = 10,
    .v8_minor = 2,
    .types = {194, 195, 240, 240, 162, 257, 256, 170, 2120, 2142, 156},
    .frames = {22, 4, 5},
    .heap = {50744, 80, 576, 616, 2320, 2328, 4984, 17768},
    .code = {128, 16, 24, 48, 40, 11, 3},
    .shared = {8, 16, 32, 52},
    .wasm = {{208, 24}, 312, 432, 1, 32, 48},
    .function_shared = 24,
    .bytecode_header_bytes = 56,
    .bytecode_positions = 32,
    .page_flags = 8,
    .frame_feedback = 40,
};

inline constexpr Version kNode20{
    .node = 20,
    .v8_major = 11,
    .v8_minor = 3,
    .types = {190, 191, 245, 252, 159, 262, 261, 167, 2131, 2154, 153},
    .frames = {25, 4, 5},
    .heap = {53952, 80, 552, 576, 2288, 2296, 4896, 432},
    .code = {16, 16, 24, 48, 56, 11, 3},
    .shared = {8, 16, 32, 52},
    .wasm = {{208, 24}, 200, 320, 1, 24, 44},
    .function_shared = 24,
    .bytecode_header_bytes = 54,
    .bytecode_positions = 32,
    .page_flags = 8,
    .frame_feedback = 40,
};

inline constexpr Version kNode22{
    .node = 22,
    .v8_major = 12,
    .v8_minor = 4,
    .types = {212, 205, 206, 210, 207, 274, 272, 167, 2133, 209},
    .frames = {26, 4, 5},
    .heap = {56992, 24, 408, 432, 1728, 1736, 4544, 440},
    .code = {32, 8, 16, 48, 52, 10, 3},
    .shared = {8, 16, 32, 52},
    .wasm = {{160, 32, 24}, 200, 408, 2, 24, 44, true},
    .function_shared = 32,
    .bytecode_header_bytes = 64,
    .bytecode_positions = 24,
    .page_flags = 0,
    .frame_feedback = 48,
    .module_scope = 3,
};

inline constexpr Version kNode24{
    .node = 24,
    .v8_major = 13,
    .v8_minor = 6,
    .types = {196, 186, 187, 192, 188, 282, 280, 167, 2137, 191},
    .frames = {27, 4, 5, 13},
    .heap = {61424, 24, 544, 568, 1864, 1872, 3984, 488},
    .code = {32, 8, 16, 52, 56, 10, 3, 4},
    .shared = {16, 24, 40, 60},
    .wasm = {{264}, 240, 328, 0, 32, 56, true},
    .function_shared = 32,
    .bytecode_header_bytes = 64,
    .bytecode_positions = 24,
    .page_flags = 0,
    .frame_feedback = 48,
    .module_scope = 5,
    .scope_has_fixed_place = true,
    .has_protected_literals = true,
};

inline constexpr Version kNode26{
    .node = 26,
    .v8_major = 14,
    .v8_minor = 6,
    .types = {196, 185, 186, 192, 187, 288, 286, 166, 2139, 191},
    .frames = {17, 24, 25, 34},
    .heap = {56808, 8, 552, 576, 1928, 1936, 4000, 496},
    .code = {32, 8, 16, 52, 56, 11, 4, 4},
    .shared = {16, 24, 40, 60},
    .wasm = {{216}, 232, 320, 0, 32, 56, true},
    .function_shared = 32,
    .bytecode_header_bytes = 64,
    .bytecode_positions = 24,
    .page_flags = 0,
    .frame_feedback = 48,
    .module_scope = 5,
    .scope_has_fixed_place = true,
    .has_protected_literals = true,
    .position_flag_bits = 2,
};

inline constexpr std::array kVersions{kNode18, kNode20, kNode22, kNode24, kNode26};

}  // namespace erecord::node
