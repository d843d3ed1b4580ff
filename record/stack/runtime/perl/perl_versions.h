// Where each version of Perl keeps things, on 64-bit CPUs. All else has stayed in its place.
#pragma once

#include <array>
#include <cstdint>

namespace erecord {

struct PerlVersion {
    uint32_t minor = 0;
    // Offsets in the interpreter of a threaded build.
    uint32_t curcop = 0;
    uint32_t curstackinfo = 0;
    // The first lacks the `struct stat` that comes before it, and the second a `jmp_buf` too.
    uint32_t top_env = 0;
    uint32_t basetime = 0;
    // As in perl_layout.
    uint8_t entersub = 0;
    uint8_t slab_header_bytes = 0;
    bool has_names_in_body = false;
};

inline constexpr std::array<PerlVersion, 7> kPerlVersions{{
    {32, 0xe0, 0xf0, 0x278, 0x4c8, 184, 0, false},
    {34, 0xd0, 0xe0, 0x268, 0x4b8, 184, 40, false},
    {36, 0xd0, 0xe0, 0x268, 0x4b8, 184, 40, true},
    {38, 0xd0, 0xe0, 0x278, 0x3e0, 187, 40, true},
    {40, 0xd0, 0xe0, 0x278, 0x3e0, 187, 40, true},
    {42, 0xd0, 0xe0, 0x278, 0x3e0, 191, 40, true},
    {44, 0xd0, 0xe0, 0x278, 0x3e0, 191, 40, true},
}};

}  // namespace erecord
