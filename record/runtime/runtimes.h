#pragma once

#include <span>
#include <string>
#include <vector>

#include "record/capture/segment_builder.h"
#include "record/kernel/sampler.h"
#include "record/process/binary_cache.h"
#include "record/unwind/unwinder.h"

namespace erecord {

// Names that only the running process knows: its interpreter's frames and its JIT code.
class Runtimes {
public:
    Runtimes(Sampler&, BinaryCache&) {}

    void on_fork(const Process& /*parent*/, Process& /*child*/) {}
    void on_mapping(Process&, const Mapping&) {}
    void on_end(Process&, SegmentBuilder&) {}

    // Adds the sample's interpreter frames, leaf first, and may flag or name its native ones.
    // `native` has one frame for each of `user_frames`.
    Ending add_frames(const std::shared_ptr<Process>&, const RawSample&,
                      std::span<const UserFrame> /*user_frames*/, std::span<Frame> /*native*/,
                      std::vector<Frame>& /*interpreted*/) {
        return Ending::kComplete;
    }
    // The last chance to name frames in this chunk.
    void end_period(SegmentBuilder&, bool /*ends_segment*/) {}
    void add_warnings(std::vector<std::string>&) const {}
};

}  // namespace erecord
