#include <gmock/gmock.h>

#include <functional>

#include "format/base/limits.h"
#include "format/capture/framing.h"
#include "tests/format/reading.h"

namespace test {
namespace {

using Chunk = ecap::pb::Chunk;
using ::testing::HasSubstr;

struct Breach {
    std::string name;
    std::string message;
    // Changes the second chunk, which defines and uses one row of every table.
    std::function<void(Chunk&)> commit;
};

const Breach kBreaches[] = {
    {"NodeBeforeTheFirst", "caller or the frame of node 2",
     [](Chunk& c) { c.mutable_nodes()->set_parent_distance(0, 2); }},
    {"NodeWhoseParentWrapsAroundToALaterOne", "caller or the frame of node 2",
     [](Chunk& c) { c.mutable_nodes()->set_parent_distance(0, UINT32_MAX); }},
    {"UndefinedFrame", "uses frame 9,", [](Chunk& c) { c.mutable_nodes()->set_frame_delta(0, 9); }},
    {"UndefinedModule", "uses module 9,", [](Chunk& c) { c.mutable_frames()->set_module(0, 9); }},
    {"UndefinedFunction", "uses function 9,",
     [](Chunk& c) { c.mutable_names()->set_function(0, 9); }},
    {"UndefinedProcess", "uses process 9,", [](Chunk& c) { c.mutable_threads(0)->set_process(9); }},
    {"UndefinedThread", "uses thread 9,", [](Chunk& c) { c.mutable_samples()->set_thread(0, 9); }},
    {"NegativeStack", "uses node",
     [](Chunk& c) { c.mutable_samples()->set_user_stack_delta(0, -1); }},
    {"StackThatFitsOnlyOnceCutTo32Bits", "uses node",
     [](Chunk& c) { c.mutable_samples()->set_user_stack_delta(0, (int64_t{1} << 32) + 1); }},
    {"GapInIds", "no lost chunk explains", [](Chunk& c) { c.mutable_first_ids()->set_node(5); }},
    {"RedefinedIds", "no lost chunk explains",
     [](Chunk& c) { c.mutable_first_ids()->set_frame(1); }},
    {"HugeGapAfterALostChunk", "more node rows than the limit",
     [](Chunk& c) {
         c.set_sequence(5);
         c.mutable_first_ids()->set_node(UINT32_MAX);
     }},
    {"RaggedColumns", "differ in length", [](Chunk& c) { c.mutable_samples()->add_count(1); }},
    {"UndefinedHolding", "uses holding 9,",
     [](Chunk& c) { c.mutable_releases()->add_holding_delta(9); }},
    {"GapInHoldings", "starts at holding 5",
     [](Chunk& c) {
         c.mutable_holdings()->add_bytes(1);
         c.mutable_first_ids()->set_holding(5);
     }},
    {"HugeGapInHoldingsAfterALostChunk", "limit",
     [](Chunk& c) {
         c.set_sequence(5);
         c.mutable_holdings()->add_bytes(1);
         c.mutable_first_ids()->set_holding(UINT32_MAX);
     }},
    {"SizeLeftThatWouldOverflow", "limit of 2^62 bytes",
     [](Chunk& c) {
         c.mutable_holdings()->add_bytes(1);
         c.mutable_releases()->add_holding_delta(1);
         c.mutable_releases()->add_bytes_left(UINT64_MAX);
     }},
    {"ResidentOfAnUndefinedProcess", "uses process 9,",
     [](Chunk& c) { c.mutable_residents()->add_process(9); }},
    {"ResidentSizeThatWouldOverflow", "limit of 2^62 bytes",
     [](Chunk& c) { c.mutable_residents()->add_kib(uint64_t{1} << 60); }},
    {"LongNote", "name is longer than the limit",
     [](Chunk& c) {
         c.add_event_notes()->set_text(std::string(ecap::limits::kNameBytes + 1, 'x'));
     }},
    {"SegmentFromTheFuture", "before the start of its segment", [](Chunk& c) { c.set_segment(2); }},
    {"TimeRunningBackwards", "ends before it starts", [](Chunk& c) { c.set_end_ns(0); }},
    {"TimeThatWouldOverflow", "limit of 2^62", [](Chunk& c) { c.set_end_ns(UINT64_MAX); }},
    {"NoPeriod", "period is 0", [](Chunk& c) { c.mutable_origin()->set_frequency_hz(1); }},
    {"LongFunctionName", "name is longer than the limit",
     [](Chunk& c) {
         c.mutable_functions(0)->set_name(std::string(ecap::limits::kNameBytes + 1, 'x'));
     }},
    {"LongPath", "name is longer than the limit",
     [](Chunk& c) { c.add_modules()->set_path(std::string(ecap::limits::kNameBytes + 1, 'x')); }},
    {"LargeImage", "image is longer than the limit",
     [](Chunk& c) { c.add_modules()->set_image(std::string(ecap::limits::kImageBytes + 1, 'x')); }},
    {"ManyWarnings", "list is longer than the limit",
     [](Chunk& c) {
         for (size_t i = 0; i <= ecap::limits::kListEntries; ++i) {
             c.add_warnings("");
         }
     }},
    {"DeepInlineChain", "inline chain is deeper",
     [](Chunk& c) {
         c.mutable_names()->mutable_frame_delta()->Resize(ecap::limits::kInlineDepth + 1, 0);
         c.mutable_names()->mutable_function()->Resize(ecap::limits::kInlineDepth + 1, 1);
         c.mutable_names()->clear_line();
     }},
    {"DeepStack", "stack is deeper",
     [](Chunk& c) {
         c.mutable_nodes()->mutable_parent_distance()->Resize(ecap::limits::kStackDepth, 1);
         c.mutable_nodes()->mutable_frame_delta()->Resize(ecap::limits::kStackDepth, 0);
     }},
};

class Refusal : public ::testing::TestWithParam<Breach> {};

TEST_P(Refusal, SaysWhichRuleWasBroken) {
    Chunks chunks = SyntheticCapture().add("a").next_second().as({7, "other"}).add("a;b").chunks();
    ASSERT_EQ(refusal_of(encode(chunks)), "");
    GetParam().commit(chunks[1]);
    EXPECT_THAT(refusal_of(encode(chunks)), HasSubstr(GetParam().message));
}

INSTANTIATE_TEST_SUITE_P(, Refusal, ::testing::ValuesIn(kBreaches),
                         [](const auto& breach) { return breach.param.name; });

void PrintTo(const Breach& breach, std::ostream* stream) {
    *stream << breach.message;
}

TEST(Limits, WhatIsExactlyAtThemReads) {
    SyntheticCapture capture;
    const std::string name(ecap::limits::kNameBytes, 'x');
    const uint32_t frame =
        capture.frame(capture.module(capture.program), 1, {ecap::limits::kInlineDepth, {name}});
    uint32_t stack = 0;
    for (uint32_t depth = 0; depth < ecap::limits::kStackDepth; ++depth) {
        stack = capture.node(stack, frame);
    }
    capture.sample(stack);
    ecap::Input input = ecap::Input::from_bytes("x", capture.bytes());
    EXPECT_EQ(ecap::read_capture(input, [](const ecap::Segment&) {})[0].sample_totals.samples, 1);
}

TEST(Limits, AnIntactFrameThatIsNoChunkIsRefused) {
    EXPECT_THAT(refusal_of(ecap::file_header() + frame_of("\x0f not protobuf")),
                HasSubstr("holds no chunk"));
}

}  // namespace
}  // namespace test
