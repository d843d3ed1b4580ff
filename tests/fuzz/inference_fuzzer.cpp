#include "record/stack/infer/function_finder.h"
#include "record/stack/registry.h"
#include "tests/fuzz/input.h"

// The input is machine code, for each CPU in turn.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    using namespace erecord;
    constexpr int64_t kMostInstructions = 20'000;
    static const Registry kRegistry = Registry::built_in();
    const MachineCode text{size % 2 ? 0U : 0x10000U, {reinterpret_cast<const char*>(data), size}};
    for (const Arch* arch : kRegistry.architectures) {
        infer::Imports imports(nullptr);
        infer::FunctionFinder finder(text, *arch, imports);
        for (uint64_t at = text.start; arch->effect_at && at < text.end(); at += size / 16 + 1) {
            infer::Budget budget;
            const infer::FunctionFinder::Found* found = finder.find(at, kMostInstructions, budget);
            test::expect(infer::Budget::kMostSaved - budget.left() <= 2 * kMostInstructions);
            if (found) {
                test::expect(found->start <= at && at < found->end && found->end <= text.end());
                test::expect(found->rule->is_inferred && found->rule->restores(arch->pc));
                test::expect(found->rule->cfa_register < arch->pc);
                arch->simplify(*found->rule);
                finder.may_lead_to(text.start, found->entry, at, budget);
            }
        }
    }
    return 0;
}
