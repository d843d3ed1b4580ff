#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "format/capture/capture_writer.h"

namespace erecord {

class CaptureFile;
class Handover;

struct OutputSettings {
    // "-" is standard output.
    std::string path = "profile.ecap";
    // 0 where not asked for.
    uint64_t flight_ns = 0;
    uint64_t rotate_ns = 0;
    uint64_t max_bytes = 0;
    uint32_t keep_files = 0;
    // The program for each finished file, or empty.
    std::string on_file;

    bool is_series() const { return flight_ns || rotate_ns; }
};

// What has been written so far.
struct Written {
    // The newest file; the rest are sums over all of them.
    std::string path;
    uint64_t bytes = 0;
    uint64_t samples = 0;
    uint64_t duration_ns = 0;
    uint64_t files = 0;
};

// Where chunks go. Every method throws Error.
class Destination {
public:
    virtual ~Destination() = default;

    // Recording is sure to start.
    virtual void commit() = 0;
    virtual void write(ecap::EncodedChunk chunk) = 0;
    // Memory is short, so it should hold less from now on.
    virtual void shrink() {}
    // The recording has failed. Writes what is only in memory, and says whether there was any.
    virtual bool salvage() { return false; }
    // The size of the file in progress.
    virtual uint64_t open_bytes() const = 0;
    virtual bool wants_new_segment() const { return false; }
    virtual void add_warnings(std::vector<std::string>& /*warnings*/) const {}
    const Written& written() const { return written_; }

protected:
    explicit Destination(Handover* handover) : handover_(handover) {}

    void write_to(CaptureFile& file, const ecap::EncodedChunk& chunk);
    // Closing a file may find it elsewhere.
    void note_finished(const CaptureFile& file);

private:
    Handover* handover_;
    Written written_;
};

// Finds out early whether the output could be written, and changes nothing.
void check_destination(const OutputSettings& settings);
// `handover` may be null, or else must outlive it.
std::unique_ptr<Destination> open_destination(const OutputSettings& settings,
                                              Handover* handover = nullptr);

}  // namespace erecord
