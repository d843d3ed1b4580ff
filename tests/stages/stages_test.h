#pragma once

#include <gmock/gmock.h>

#include "tests/stages/capture_maker.h"
#include "tests/stages/fake_host.h"
#include "tests/stages/tape.h"

namespace erecord {

// Takes what it is taught.
struct FakeKernel final : KernelWalker {
    bool publish(const WalkPlan& plan) override {
        plans[plan.pid] = plan;
        return true;
    }
    bool teach(uint32_t, uint64_t, uint64_t, const SimpleRule&) override { return true; }
    HeapProber* prober() override { return heap_prober; }

    HeapProber* heap_prober = nullptr;
    std::map<uint32_t, WalkPlan> plans;
};

// All the stages, between a list of events and a capture. Times are in milliseconds, and each
// event moves the host's clock to its own time. A program is one mapping, at kCode.
class StagesTest : public ::testing::Test {
protected:
    static constexpr uint32_t kTarget = 100;
    static constexpr uint64_t kCode = 0x10000;
    static constexpr uint64_t kCodeBytes = 0x10000000;
    using Rows = std::map<std::string, uint64_t>;

    // From now on /proc shows this program under the pid.
    void show(uint32_t pid, const std::string& path, uint64_t born_ms = 0);
    // Begins to record kTarget.
    void start(Pipeline::Settings settings = {});

    void tell(ProcessEvent event, uint64_t ms);
    void fork(uint32_t parent, uint32_t child, uint64_t ms);
    // `show`s it too.
    void exec(uint32_t pid, const std::string& path, uint64_t ms);
    void exit(uint32_t pid, uint64_t ms);
    void map(uint32_t pid, const std::string& path, uint64_t start, uint64_t ms);

    // One that the kernel has walked. `offsets` count from kCode, leaf first. It may be changed
    // until the next drain.
    TapedEvent& sample(uint32_t pid, uint64_t ms, const std::vector<uint64_t>& offsets);
    TapedEvent& count(uint64_t stack_id, uint32_t tid, uint64_t ms, uint32_t samples);

    void drain() { pipeline_->drain(); }
    void end(ecap::Boundary boundary) { capture_->end(boundary); }
    const AggregateTotals& totals() const { return pipeline_->totals(); }

    // Ends the recording and reads it back. A row is "PID#LIFE ROOT;...;LEAF", and " [ENDING]"
    // unless it is complete. A pid's lives count from 1, as they appear. Its figure is its count,
    // or the sum of its values where it has any.
    Rows finish(const EventType& type = kDefaultEvent);

    FakeHost host_;
    Tape tape_{host_.time_ns};
    FakeKernel kernel_;
    std::optional<Pipeline> pipeline_;

private:
    uint64_t pass_to(uint64_t ms);

    std::optional<CaptureMaker> capture_;
};

}  // namespace erecord
