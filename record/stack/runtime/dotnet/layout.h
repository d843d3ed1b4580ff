#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace erecord::dotnet {

// Offsets in CoreCLR's structures, in a 64-bit release build. The defaults hold for all versions.
struct Layout {
    uint32_t fragment_next = 0;
    uint32_t fragment_start = 8;
    uint32_t fragment_end = 16;
    uint32_t fragment_range = 24;

    uint32_t range_start = 0;
    uint32_t range_end = 8;
    uint32_t range_flags = 16;
    uint32_t range_module = 32;
    uint32_t range_heap = 40;

    uint32_t heap_end = 24;
    uint32_t heap_map_base = 32;
    uint32_t heap_map = 40;

    uint32_t header_method = 24;
    uint32_t header_function_count = 32;
    uint32_t header_functions = 36;

    uint32_t precompiled_owner = 40;
    uint32_t precompiled_functions = 80;
    uint32_t precompiled_function_count = 88;
    uint32_t precompiled_cold_parts = 96;
    uint32_t precompiled_cold_part_count = 104;
    uint32_t precompiled_methods = 0;
    uint32_t hash_map_buckets = 16;

    uint32_t method_token = 0;
    uint32_t method_place_in_chunk = 2;
    uint32_t method_flags = 6;
    uint32_t method_dynamic_name = 0;

    uint32_t chunk_type = 0;
    uint32_t chunk_tokens = 18;
    uint32_t chunk_bytes = 24;

    uint32_t type_flags = 8;
    // The rest of those flags is the type's row in its module's metadata.
    uint32_t type_flag_bits = 8;
    uint32_t type_module = 24;

    uint32_t module_file = 0;
    uint32_t module_precompiled = 0;
    uint32_t module_emitted_metadata = 0;
    // In that, after its size.
    uint32_t emitted_bytes = 4;
    bool are_emitted_bytes_apart = false;

    uint32_t file_image = 8;
    uint32_t image_loaded = 0;
    uint32_t loaded_base = 8;
    uint32_t loaded_flags = 20;
};

struct Version {
    uint32_t major;
    // All that its contract descriptor does not tell.
    Layout layout;
};

inline constexpr std::array kVersions{
    Version{8,
            {.precompiled_methods = 432,
             .method_dynamic_name = 24,
             .type_flag_bits = 16,
             .module_file = 272,
             .module_precompiled = 1152,
             .module_emitted_metadata = 1688,
             .emitted_bytes = 16,
             .are_emitted_bytes_apart = true,
             .image_loaded = 120}},
    Version{9,
            {.precompiled_methods = 432,
             .module_file = 280,
             .module_precompiled = 984,
             .image_loaded = 120}},
    Version{10, {}},
};

// Replaces each offset that `descriptor`, the JSON text in the runtime's file, has a number for.
void take_described_offsets(std::string_view descriptor, Layout& layout);

}  // namespace erecord::dotnet
