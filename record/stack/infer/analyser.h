#pragma once

#include <functional>
#include <memory>
#include <utility>

#include "record/stack/infer/budget.h"
#include "record/stack/infer/file_analysis.h"
#include "record/stack/infer/generated_code.h"
#include "record/stack/unwind/inference.h"

namespace erecord::infer {

// Infers the rules of all the code that a recording meets.
class Analyser final : public Inference {
public:
    // As that of Budget.
    explicit Analyser(std::function<bool()> is_urgent = {})
        : budget_(is_urgent), jit_budget_(std::move(is_urgent)) {}

    void on_sample() {
        budget_.on_sample();
        jit_budget_.on_sample();
    }
    // Whether a stack was cut for want of time.
    bool has_fallen_behind() const { return budget_.refusals() != 0; }
    bool take_sign_of_change() { return generated_.take_sign_of_change(); }

    std::unique_ptr<FileInference> open(Elf* elf, const Arch& arch) override {
        return open_file(elf, arch, budget_);
    }
    RuleSpan find_rule(CodeView& code, const Mapping& mapping, const Cursor& frame) override {
        return generated_.find_rule(code, mapping, frame);
    }

private:
    Budget budget_;
    // Code that is always new must not starve the files.
    Budget jit_budget_;
    GeneratedCode generated_{jit_budget_};
};

}  // namespace erecord::infer
