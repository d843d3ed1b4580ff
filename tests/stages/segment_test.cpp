#include <fmt/format.h>
#include <gtest/gtest.h>

#include <deque>

#include "format/base/limits.h"
#include "format/capture.pb.h"
#include "format/capture/capture_reader.h"
#include "format/capture/capture_writer.h"
#include "record/aggregate/segment_tables.h"

namespace erecord {
namespace {

// No target can be made to produce these fast enough, so they go to the writer directly. As the
// recorder does, each test adds samples until the segment is full.
class FullSegment : public ::testing::Test {
protected:
    void add_sample(std::span<const Frame> frames) {
        const uint32_t thread = segment_.thread_id(segment_.process_id(process_), 1, "t");
        segment_.add(kDefaultEvent, {.time_ns = ++samples_ * 1'000'003,
                                     .thread = thread,
                                     .stacks = {.user = segment_.stack_id(frames)}});
    }

    void expect_a_reader_to_accept_it() {
        ecap::CaptureWriter writer({.target = std::string(1 << 20, 't')}, 1, false);
        segment_.flush(writer.begin());
        const ecap::EncodedChunk chunk = writer.finish(
            1, ecap::Boundary::kRecording, {.taken = samples_, .unwound_in_recorder = samples_},
            {&huge_, 1}, [] { return ecap::RecorderCost{}; });
        ecap::Input input = ecap::Input::from_bytes("capture", ecap::file_header() + chunk.bytes);
        const ecap::CaptureSummary summary = ecap::read_capture(input, [](auto&) {}).at(0);
        EXPECT_TRUE(summary.intact());
        EXPECT_EQ(summary.sample_totals.samples, samples_);
    }

    const std::string huge_ = std::string(2 * ecap::limits::kNameBytes, 'x');
    const CodeModule module_{{.path = "program"}};
    ProcessDescription process_{.name = "p"};
    SegmentTables segment_{0};
    uint64_t samples_ = 0;
};

TEST_F(FullSegment, OfOneSampleWithHugeNamesAndPathsReads) {
    std::deque<CodeModule> modules;
    std::deque<FrameName> names;
    constexpr uint32_t kDepth = 600;
    std::vector<Frame> frames;
    frames.reserve(kDepth);
    for (uint32_t depth = 0; depth < kDepth; ++depth) {
        frames.push_back({&modules.emplace_back(ecap::Module{.path = huge_}), depth,
                          &names.emplace_back(FrameName{huge_, huge_, huge_, depth})});
    }
    add_sample(frames);
    EXPECT_TRUE(segment_.is_full());
    expect_a_reader_to_accept_it();
}

TEST_F(FullSegment, OfTimedSamplesReads) {
    while (!segment_.is_full()) {
        const Frame frame{&module_, samples_ % 1000};
        add_sample({&frame, 1});
    }
    expect_a_reader_to_accept_it();
}

TEST_F(FullSegment, OfProcessesWithEmptyArgumentsReads) {
    for (; !segment_.is_full(); ++process_.serial) {
        process_.command_line = std::make_shared<const std::string>(100'000, '\0');
        add_sample({});
    }
    expect_a_reader_to_accept_it();
}

TEST_F(FullSegment, OfFramesThatAreAllNamedLaterReads) {
    uint64_t addresses = 0;
    for (std::vector<Frame> frames(1000); !segment_.is_full(); add_sample(frames)) {
        for (Frame& frame : frames) {
            frame = {&module_, mix(0, ++addresses)};
        }
    }
    for (; addresses != 0; --addresses) {
        const FrameName name{fmt::format("function {}", addresses)};
        segment_.name({&module_, mix(0, addresses), &name});
    }
    expect_a_reader_to_accept_it();
}

}  // namespace
}  // namespace erecord
