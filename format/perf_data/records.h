// The kernel's records. Each points into the bytes that it was read from.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "format/perf_data/description.h"
#include "format/perf_data/record_stream.h"

namespace ecap::perf {

struct Sample {
    // Empty where it is damaged, or of no event that the file describes.
    static std::optional<Sample> read(const Record& record, const Description& file);

    // Of Description::events.
    size_t event = 0;
    // PERF_RECORD_MISC_KERNEL, PERF_RECORD_MISC_USER, or that of a guest.
    unsigned mode = 0;
    uint64_t ip = 0;
    uint32_t pid = UINT32_MAX;
    uint32_t tid = UINT32_MAX;
    uint64_t time_ns = 0;
    std::optional<uint32_t> cpu;
    uint64_t period = 0;
    // The running counts of its group, as `readings_of` reads them.
    std::string_view readings;
    // Words, leaf first, with marks between the kernel's and the program's.
    std::string_view call_chain;
    // Three words each, the latest first: from, to and flags.
    std::string_view branches;
    uint64_t register_abi = PERF_SAMPLE_REGS_ABI_NONE;
    // A word for each bit of the event's `sample_regs_user`.
    std::string_view registers;
    std::string_view stack;
    uint64_t cgroup_id = 0;
};

struct Reading {
    uint64_t id = 0;
    uint64_t count = 0;
};
std::vector<Reading> readings_of(const Sample& sample, const Description& file);

// What ends each record that is no sample.
struct Trailer {
    static Trailer read(const Record& record, const Description& file);

    size_t event = 0;
    // 0 in those that perf made up of what it found in /proc.
    uint64_t time_ns = 0;
};

struct Map {
    // Of either version. Empty where it is damaged or maps no code of this machine.
    static std::optional<Map> read(const Record& record);

    bool is_of_kernel = false;
    uint32_t pid = 0;
    uint32_t tid = 0;
    uint64_t start = 0;
    uint64_t end = 0;
    uint64_t file_offset = 0;
    // It has these two, or a build-id, or neither.
    uint64_t inode = 0;
    uint64_t inode_generation = 0;
    std::string_view build_id;
    std::string_view path;
};

}  // namespace ecap::perf
