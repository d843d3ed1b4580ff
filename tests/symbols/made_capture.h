#pragma once

#include <string>
#include <vector>

#include "format/capture.pb.h"
#include "tests/symbols/fixture.h"

namespace test {

// A capture whose samples lie exactly where a test wants them. Each is a stack of one frame.
class MadeCapture {
public:
    MadeCapture();

    // `name`, if any, travels in the capture, as a JIT's or the kernel's does.
    void add(const Sampled& sampled, uint32_t count, const std::string& name = {});
    void start_chunk();
    void start_segment();
    ecap::pb::Chunk& chunk() { return chunks_.back(); }

    // The same samples, as another recording took them.
    MadeCapture recorded_again() const;

    // `lost_chunk` is overwritten with zeros.
    std::string bytes(int lost_chunk = -1) const;

private:
    std::vector<ecap::pb::Chunk> chunks_;
    ecap::pb::FirstIds next_;
    uint64_t samples_ = 0;
    // What the deltas of the current chunk count from.
    struct {
        int64_t address, frame, named_frame;
    } last_{};
};

// Builds chain.c into build/app, and makes profile.ecap, which has it at a path that is gone.
class WithCapture : public SymbolsTest {
protected:
    static inline const std::string kFolded = "app;physical;outer;middle;inner 5\n";

    void prepare(const std::string& flags = "");

    std::string address_;
    std::string id_;
};

}  // namespace test
