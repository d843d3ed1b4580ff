#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "format/elf/module.h"

namespace erecord {

struct Mapping;

// Something that frames lie in.
class CodeModule {
public:
    explicit CodeModule(ecap::Module description) : description_(std::move(description)) {}
    CodeModule(const CodeModule&) = delete;
    CodeModule& operator=(const CodeModule&) = delete;

    const ecap::Module& description() const { return description_; }

    // Notes that the frames from `start` up to `end` are left by an inferred rule. All three are as
    // frames have their addresses.
    void note_inferred(uint64_t start, uint64_t end, uint64_t function) {
        forget_inferred(start, end);
        inferred_.emplace(end, std::pair(start, function));
    }
    void forget_inferred(uint64_t start, uint64_t end) {
        for (auto next = inferred_.upper_bound(start);
             next != inferred_.end() && next->second.first < end;) {
            next = inferred_.erase(next);
        }
    }
    // Where the function of such a frame starts.
    std::optional<uint64_t> find_inferred(uint64_t address) const {
        const auto next = inferred_.upper_bound(address);
        return next != inferred_.end() && next->second.first <= address
                   ? std::optional(next->second.second)
                   : std::nullopt;
    }
    size_t count_inferred() const { return inferred_.size(); }

    // For the aggregate stage: its id in the segment that last used it.
    mutable uint64_t written_in_segment = 0;
    mutable uint32_t id_in_segment = 0;

private:
    ecap::Module description_;
    std::map<uint64_t, std::pair<uint64_t, uint64_t>> inferred_;
};

// A name that goes into the capture.
struct FrameName {
    std::string function;
    std::string mangled;
    std::string file;
    uint32_t start_line = 0;
    uint32_t line = 0;
    // The function that it is inlined into, at the line of that call.
    const FrameName* inlined_into = nullptr;

    bool operator==(const FrameName&) const = default;
};

// The pointers need only last for the call that the frame is passed to. Equal module, address and
// flags mean the same frame, so the name must follow from those.
struct Frame {
    const CodeModule* module = nullptr;
    uint64_t address = 0;
    const FrameName* name = nullptr;
    // Frames.Flag in capture.proto.
    uint32_t flags = 0;
    // Of a native frame in a process.
    const Mapping* mapping = nullptr;
};

// Takes names that are found after their frames have passed.
class NameSink {
public:
    virtual ~NameSink() = default;
    // Names a frame in all of the segment's samples.
    virtual void name(const Frame& frame) = 0;
    // Other code has taken the frame's address. The samples of earlier chunks keep the old name.
    virtual void rename(const Frame& frame) = 0;
};

}  // namespace erecord
