#include "record/stack/runtime/go/go_buckets.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "format/elf/go/go_table.h"
#include "record/stack/runtime/elf_functions.h"

namespace erecord::go {
namespace {

constexpr size_t kMostBuckets = 200'000;
constexpr uint64_t kMostFrames = 2048;
constexpr uint64_t kOfMemory = 1;

// A runtime.bucket. Its stack and then its Cycles follow.
struct Bucket {
    uint64_t next, all_next, type, hash, size, frames;
};
struct Cycle {
    uint64_t allocations, frees, allocated_bytes, freed_bytes;
};
// The first is as of the last whole collection, and the others add what came since.
using Cycles = std::array<Cycle, 4>;

template <typename Value>
Value load(const ProcessMemory& memory, uint64_t address) {
    Value value{};
    return memory.read(address, &value, sizeof(value)) == sizeof(value) ? value : Value{};
}

uint64_t count_held(const Cycles& cycles) {
    int64_t held = 0;
    for (const Cycle& cycle : cycles) {
        held += static_cast<int64_t>(cycle.allocations - cycle.frees);
    }
    return std::max<int64_t>(held, 0);
}

// Go has an address for each inlined call too, which the address of its callee already implies.
void add_frames(std::span<const uint64_t> stack, const ecap::GoTable& table, uint64_t load_bias,
                EarlierHeap::Record& record) {
    std::vector<ecap::GoFrame> implied;
    record.ending = Ending::kTruncated;
    for (const uint64_t return_address : stack) {
        const std::vector<ecap::GoFrame> frames =
            table.frames(ecap::ElfAddress{return_address - 1 - load_bias});
        const auto is_same = [](const ecap::GoFrame& left, const ecap::GoFrame& right) {
            return left.function == right.function && left.line == right.line;
        };
        const bool is_implied =
            !frames.empty() && frames.size() < implied.size() &&
            std::equal(frames.rbegin(), frames.rend(), implied.rbegin(), is_same);
        if (!is_implied) {
            record.frames.push_back(return_address - 1);
        }
        if (!frames.empty() && frames.back().function == "runtime.goexit") {
            record.ending = Ending::kComplete;
        }
        implied = frames;
    }
}

}  // namespace

EarlierHeap read_buckets(const ElfCode& file, uint64_t load_bias, const ProcessMemory& memory) {
    const auto table = ecap::GoTable::open(file.elf);
    const auto list = table ? find_symbol(file.view, "runtime.mbuckets") : std::nullopt;
    const auto rate = list ? find_symbol(file.view, "runtime.MemProfileRate") : std::nullopt;
    if (!rate) {
        return {};
    }
    EarlierHeap heap{.interval = load<uint64_t>(memory, rate->address + load_bias),
                     .counters_bytes = sizeof(Cycles),
                     .count_held = [](std::string_view bytes) {
                         Cycles cycles{};
                         std::memcpy(cycles.data(), bytes.data(), sizeof(cycles));
                         return count_held(cycles);
                     }};
    auto address = load<uint64_t>(memory, list->address + load_bias);
    for (size_t seen = 0; address != 0 && seen < kMostBuckets; ++seen) {
        const auto bucket = load<Bucket>(memory, address);
        if (bucket.type != kOfMemory || bucket.frames > kMostFrames) {
            break;
        }
        std::vector<uint64_t> stack(bucket.frames);
        const size_t stack_bytes = stack.size() * sizeof(uint64_t);
        EarlierHeap::Record record{.address = address,
                                   .counters = address + sizeof(bucket) + stack_bytes,
                                   .size = bucket.size};
        const auto cycles = load<Cycles>(memory, record.counters);
        const Cycle& published = cycles.front();
        record.count = std::min(published.allocations - published.frees, count_held(cycles));
        // The sum also shows that this release has the layout.
        if (record.count != 0 && record.size != 0 &&
            published.allocated_bytes == published.allocations * bucket.size &&
            memory.read(address + sizeof(bucket), stack.data(), stack_bytes) == stack_bytes) {
            add_frames(stack, *table, load_bias, record);
            heap.records.push_back(std::move(record));
        }
        address = bucket.all_next;
    }
    return heap;
}

}  // namespace erecord::go
