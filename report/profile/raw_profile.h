#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "report/profile/profile.h"
#include "report/profile/raw_waits.h"

// Captures merged by address, before any name is looked up. Modules, threads and texts are already
// the Profile's.
namespace ereport {

// One level of an inline chain that a capture carries. The chain's id is its innermost level's.
struct CarriedName {
    uint32_t outer = 0;
    TextId name = 0;  // empty where only `mangled` is known
    TextId mangled = 0;
    TextId file = 0;
    uint32_t start_line = 0;
    uint32_t line = 0;

    bool operator==(const CarriedName&) const = default;
};

struct RawFrame {
    uint64_t address = 0;
    uint32_t module = 0;
    uint32_t flags = 0;
    // From the start that the recorder has inferred for its function.
    int64_t function_distance = 0;
    // Its chain, where the address alone does not tell frames apart from one capture to the next.
    uint64_t known_by = 0;

    bool operator==(const RawFrame&) const = default;
};

// What rows must share to be merged.
struct SampleKey {
    uint64_t time_ns = 0;
    uint32_t thread = 0;
    uint32_t user_stack = 0;
    uint32_t kernel_stack = 0;
    uint32_t interpreter_stack = 0;
    // Of RawWaits, where its cause is wanted.
    uint32_t context = 0;
    uint8_t ending = 0;
    uint8_t interpreter_ending = 0;
    uint16_t series : 15 = 0;
    uint16_t is_inferred : 1 = 0;

    bool operator==(const SampleKey&) const = default;
};

inline uint8_t narrow_ending(uint32_t ending) {
    return std::min<uint32_t>(ending, UINT8_MAX);
}

struct RawProfile {
    Table<CarriedName> names;
    Table<RawFrame> frames;
    std::vector<uint32_t> name_of_frame = {0};
    NodeTable nodes;
    Table<SampleKey> samples;
    std::vector<SplitWeight> weight_of_sample = std::vector<SplitWeight>(1);
    RawWaits waits;
    // By module: where else the same build was seen.
    std::vector<std::vector<std::string>> other_paths;
    // By module. It may be shorter, where the last ones are in no stack.
    std::vector<ModuleUser> users;
    // A sample that has an interpreter stack shows only the frames of languages.
    bool weaves_without_native = false;
};

// Refuses to go on once a table has more rows than captures of this size could honestly need.
void check_table_size(uint64_t rows, uint64_t input_bytes);

// Likewise for the bytes of names that are stored once but shown in many rows.
inline void check_repeated_text(uint64_t bytes, uint64_t input_bytes) {
    constexpr uint64_t kBytesPerRow = 32;
    check_table_size(bytes / kBytesPerRow, input_bytes);
}

}  // namespace ereport
