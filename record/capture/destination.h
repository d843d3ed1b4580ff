#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "record/options.h"

namespace erecord {

// An encoded chunk. Times count from the start of the recording.
struct EncodedChunk {
    std::string bytes;
    uint64_t end_ns = 0;
    bool starts_segment = false;
    bool ends_file = false;
    // What was written in it.
    uint64_t samples = 0;
};

// What has been written so far.
struct Written {
    // The newest file.
    std::string path;
    uint64_t bytes = 0;
    uint64_t samples = 0;
    uint64_t files = 0;
};

// Where chunks go. Every method throws Error.
class Destination {
public:
    virtual ~Destination() = default;

    // Recording is sure to start.
    virtual void commit() = 0;
    virtual void write(EncodedChunk chunk) = 0;
    virtual Written written() const = 0;
};

// Finds out early whether the output could be written, and changes nothing.
void check_destination(const Options& options);
std::unique_ptr<Destination> open_destination(const Options& options);

}  // namespace erecord
