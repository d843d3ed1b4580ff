#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bpf/shared.h"

namespace erecord {

// A sample as the kernel hands it over. It points into a buffer, for the length of one call.
struct RawSample {
    const sample_header* header = nullptr;
    std::span<const __u64> kernel_frames;
    std::span<const __u64> interpreter_words;
    std::span<const __u64> user_frames;
    // Only in a RECORD_WAIT.
    const struct wait* ended_wait = nullptr;
    // Only in a RECORD_COPY.
    const stack_copy* copy = nullptr;
    std::span<const std::byte> stack;

    // From a record of the BPF ring, which is aligned to 8 bytes.
    static RawSample parse(std::span<const std::byte> record);
};

class SampleSink {
public:
    virtual ~SampleSink() = default;
    virtual void on_sample(const RawSample& sample) = 0;
    // More samples of a stack that an earlier sample defined.
    virtual void on_count(const count_key& key, const count& counted) = 0;
    // A wait that is still going on at the end of a period.
    virtual void on_open_wait(const struct wait& wait, uint64_t end_ns) = 0;
};

struct Loss {
    std::string reason;
    uint64_t samples = 0;
    std::string cure;
};

struct MapUse {
    std::string name;
    uint64_t capacity = 0;
    uint64_t peak = 0;
    uint64_t memory_bytes = 0;
};

// Running totals of the kernel's side.
struct Tally {
    uint64_t taken = 0;
    std::vector<Loss> losses;
    uint64_t busy_ns = 0;
    std::vector<MapUse> maps;
    std::vector<std::string> warnings;
};

struct KernelSymbol {
    std::string name;
    // Empty for the kernel's own image.
    std::string module;
    uint64_t start = 0;
    uint64_t size = 0;
};

class RuleCache;

// A source of samples.
class Sampler {
public:
    virtual ~Sampler() = default;

    // Starts, or follows a change of CPUs.
    virtual void sample_on(const std::vector<int>& cpus) = 0;
    virtual void stop() = 0;
    // With --off-cpu, takes up the waits that are already going on.
    virtual void join_waits(const std::function<bool(uint32_t pid)>& /*is_target*/, SampleSink&) {}

    // Hands over the samples that were waiting when it was called.
    virtual void drain(SampleSink& sink) = 0;
    // Hands over all samples up to now and none after. With `forget_stacks`, later samples define
    // their stacks again.
    virtual void end_period(SampleSink& sink, bool forget_stacks) = 0;
    virtual Tally tally() const = 0;

    // Sets whether a target's next exec wakes the recorder. False where it cannot.
    virtual bool wake_on_exec(bool /*wanted*/) { return false; }
    // Whether samples carry the names of their thread and process.
    virtual bool names_threads() const { return true; }
    virtual std::optional<KernelSymbol> kernel_symbol(uint64_t address) = 0;

    // The rest is for a sampler that can walk stacks in the kernel.
    virtual RuleCache* rule_cache() { return nullptr; }
    // Empty where the kernel's side does not follow the pid.
    virtual std::optional<target> read_target(uint32_t /*pid*/) { return std::nullopt; }
    virtual void write_target(uint32_t /*pid*/, const target& /*state*/) {}
};

}  // namespace erecord
