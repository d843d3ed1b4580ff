#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "format/capture.pb.h"
#include "format/elf/module.h"

namespace test {

using Chunks = std::vector<ecap::pb::Chunk>;

// Writes a capture with exactly known contents, one second to a chunk, with books that balance.
class SyntheticCapture {
public:
    struct Task {
        uint32_t pid = 100;
        std::string comm = "app";
        uint32_t tid = 0;    // 0 is the pid
        std::string thread;  // empty is the comm
        uint64_t serial = 1;
        std::string cgroup;
        std::string container_id;

        auto operator<=>(const Task&) const = default;
    };
    struct Name {
        std::string function;
        std::string file;
        uint32_t line = 0;
    };

    // Without an id, it is a recording of its own.
    explicit SyntheticCapture(uint32_t frequency_hz = 100, uint64_t recording_id = 0);

    // `stack` is "root;...;leaf". A frame is a function of the module `program`, named inside the
    // capture: "parse" or, with a line, "parse@12". "parse>peek" has peek inlined into parse,
    // "k:vfs_read" is in the kernel, and "0x1234" has no name.
    SyntheticCapture& add(std::string_view stack, uint32_t count = 1,
                          ecap::pb::Ending ending = ecap::pb::COMPLETE);
    // A sample that also has an interpreter stack, whose frames are named likewise. A frame that
    // ends
    // in "*" is flagged: as an interpreter's loop in `native`, and as an entry in `interpreted`.
    SyntheticCapture& add_interpreted(std::string_view native, std::string_view interpreted,
                                      ecap::pb::Ending native_ending = ecap::pb::COMPLETE,
                                      ecap::pb::Ending interpreted_ending = ecap::pb::COMPLETE);
    SyntheticCapture& wait(std::string_view stack, uint32_t count, uint64_t blocked_ns,
                           uint64_t runnable_ns);
    // `blocks` and `bytes` are the estimates of one sample.
    SyntheticCapture& allocate(std::string_view stack, uint32_t blocks, uint64_t bytes);
    // A row of the holdings. Ids count from 1 in each segment.
    SyntheticCapture& hold(std::string_view stack, uint32_t blocks, uint64_t bytes,
                           uint64_t birth_ns);
    // In the middle of the open chunk.
    SyntheticCapture& release(uint32_t holding,
                              ecap::pb::Releases::Cause cause = ecap::pb::Releases::FREED,
                              uint64_t bytes_left = 0);
    SyntheticCapture& note(const std::string& event, const std::string& reason, uint64_t samples,
                           const std::string& text);
    // Of the current task's process.
    SyntheticCapture& reside(uint64_t kib);
    SyntheticCapture& use_runtime(const std::string& name);
    // For the samples from here on.
    SyntheticCapture& as(Task task);
    SyntheticCapture& lose(const std::string& reason, uint64_t samples,
                           const std::string& cure = {});
    SyntheticCapture& label(const std::string& key, const std::string& value);
    SyntheticCapture& next_second();
    SyntheticCapture& next_segment();

    // The parts of add(). Ids hold until the next segment, and names are innermost first.
    uint32_t module(const ecap::Module& module);
    uint32_t frame(uint32_t module, uint64_t address, const std::vector<Name>& names = {},
                   uint32_t flags = 0);
    void name_frame(uint32_t frame, const std::vector<Name>& names);
    uint32_t node(uint32_t parent, uint32_t frame);
    void sample(uint32_t user_stack, uint32_t kernel_stack = 0, uint32_t count = 1,
                ecap::pb::Ending ending = ecap::pb::COMPLETE);

    // The open chunk, and the totals that it will carry.
    ecap::pb::Chunk& chunk() { return chunks_.back(); }
    ecap::pb::Totals& books() { return books_; }

    // The capture so far, ended cleanly.
    Chunks chunks() const;
    std::string bytes() const;

    ecap::pb::Origin origin;
    ecap::Module program;
    // For the samples from here on.
    uint32_t cpu_plus_one = 0;

private:
    struct Tables {
        std::map<ecap::Module, uint32_t> modules;
        std::map<std::tuple<uint32_t, uint64_t, std::string>, uint32_t> processes;
        std::map<Task, uint32_t> threads;
        std::map<std::pair<std::string, std::string>, uint32_t> functions;
        std::map<std::pair<uint32_t, uint64_t>, uint32_t> frames;
        std::map<std::pair<uint32_t, uint32_t>, uint32_t> nodes;
        uint32_t holdings = 0;
    };
    // What each delta column of the open chunk has come to.
    struct Columns {
        uint64_t address = 0;
        uint64_t named_frame = 0;
        uint64_t node_frame = 0;
        uint64_t user_stack = 0;
        uint64_t kernel_stack = 0;
        uint64_t interpreter_stack = 0;
        uint64_t waiting_user_stack = 0;
        uint64_t waiting_kernel_stack = 0;
        uint64_t allocating_stack = 0;
        uint64_t holding_stack = 0;
        uint64_t birth_ns = 0;
        uint64_t released = 0;
        uint64_t release_ns = 0;
    };

    void open_chunk(bool starts_segment);
    uint32_t process();
    uint32_t thread();
    void add_estimate(ecap::pb::Samples& rows, uint64_t& last_stack, std::string_view stack,
                      uint32_t blocks, uint64_t bytes);
    // The user and the kernel stack.
    std::pair<uint32_t, uint32_t> stacks(std::string_view stack, const ecap::Module& user,
                                         uint32_t flag);

    uint64_t recording_id_;
    Chunks chunks_;
    ecap::pb::Totals books_;
    Task task_;
    Tables tables_;
    Columns columns_;
};

// One zstd frame.
std::string encode(const ecap::pb::Chunk& chunk);
// A whole file.
std::string encode(const Chunks& chunks);

}  // namespace test
