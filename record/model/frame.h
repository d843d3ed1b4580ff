#pragma once

#include <cstdint>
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

    // For the aggregate stage: its id in the segment that last used it.
    mutable uint64_t written_in_segment = 0;
    mutable uint32_t id_in_segment = 0;

private:
    ecap::Module description_;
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
