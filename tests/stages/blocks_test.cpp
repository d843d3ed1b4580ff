#include "record/model/heap_prober.h"
#include "tests/stages/stages_test.h"

namespace erecord {
namespace {

using ecap::Boundary;

struct NoProbes final : HeapProber {
    void probe(const ProbePlan&) override {}
    void take_up(EarlierHeap) override {}
    void on_end(const EndOfProgram&) override {}
    void remark(const char*, const char*) override {}
};

class Blocks : public StagesTest {
protected:
    Blocks() {
        kernel_.heap_prober = &prober_;
        show(kTarget, "old");
        start();
    }

    // Its row comes to `bytes` and its one sample. The leaf is the probe's.
    Measurement& allocate(uint64_t id, uint64_t ms, uint64_t offset, uint64_t bytes) {
        TapedEvent& taped = sample(kTarget, ms, {1, offset, 9});
        taped.series = series_of(event_type("alloc"));
        taped.event.measured.values = {bytes - 1, 1};
        taped.event.measured.block_id = id;
        return taped.event.measured;
    }

    void change(uint64_t id, uint64_t ms, BlockChange::Kind kind = BlockChange::Kind::kReleased) {
        drain();
        pipeline_->on_block({id, ms * ecap::kMillisecond, kind});
    }

    NoProbes prober_;
};

TEST_F(Blocks, KeepTheirStacksInEachSegmentAfterTheirCodeIsGone) {
    allocate(1, 1100, 5, 100);
    drain();
    map(kTarget, "new", kCode, 1200);
    end(Boundary::kSegment);
    allocate(2, 2100, 5, 1000);
    for (int segment = 0; segment < 3; ++segment) {
        end(Boundary::kSegment);
    }
    EXPECT_EQ(finish(event_type("live")),
              (Rows{{"100#1 old+9;old+5", 5 * 100}, {"100#1 new+9;new+5", 4 * 1000}}));
}

TEST_F(Blocks, LeaveNoRowIfTheyAreBriefOrNeverConfirmed) {
    allocate(1, 1100, 5, 100);
    allocate(2, 1100, 6, 200).awaits_confirmation = true;
    allocate(3, 1100, 7, 300).awaits_confirmation = true;
    change(1, 1200);
    end(Boundary::kSegment);
    change(3, 2200, BlockChange::Kind::kConfirmed);
    EXPECT_EQ(finish(event_type("live")), (Rows{{"100#1 old+9;old+7", 300}}));
    EXPECT_EQ(totals().amounts[ecap::kHeldSeries], 299);
}

}  // namespace
}  // namespace erecord
