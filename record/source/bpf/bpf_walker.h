#pragma once

#include "record/model/kernel_walker.h"
#include "record/source/bpf/bpf_programs.h"
#include "record/source/bpf/interpreter_stages.h"
#include "record/source/bpf/rule_cache.h"

namespace erecord {

// Passes what the stack stage teaches into the maps.
class BpfWalker final : public KernelWalker {
public:
    // It must outlive this.
    explicit BpfWalker(const BpfPrograms& programs);

    bool publish(const WalkPlan& plan) override;
    bool teach(uint32_t rules_key, uint64_t first, uint64_t last, const SimpleRule& rule) override;

    InterpreterStages& stages() { return stages_; }
    const InterpreterStages& stages() const { return stages_; }
    const RuleCache& rules() const { return rules_; }

    bool tells_locks() const override { return stages_.wants_locks(); }
    HeapProber* prober() override { return prober_; }
    // It must outlive this.
    void set_prober(HeapProber& prober) { prober_ = &prober; }

private:
    HeapProber* prober_ = nullptr;
    int pids_;
    shared_globals& globals_;
    RuleCache rules_;
    InterpreterStages stages_;
};

}  // namespace erecord
