#include "record/stack/runtime/jvm/x86_64/jvm_port.h"

#include "record/stack/arch/x86_64/conventions.h"
#include "record/stack/runtime/jvm/x86_64/callers.h"
#include "record/stack/runtime/jvm/x86_64/compiled_frames.h"
#include "record/stack/runtime/jvm/x86_64/interpreted_frames.h"
#include "record/stack/runtime/jvm/x86_64/stub_frames.h"

namespace erecord::jvm {
namespace {

class X86Stepper final : public Stepper {
public:
    explicit X86Stepper(Vm& vm)
        : vm_(vm), on_trim_(vm.names.on_trim([this] { sites_ = CallSites(); })) {}

    OwnFrame step(CodeView& code, Cursor& cursor) override {
        Step step{vm_, sites_, code, cursor};
        const uint64_t pc = cursor.pc();
        if (const Codelet* codelet = vm_.codelet_at(pc)) {
            return leave_interpreter(step, *codelet);
        }
        if (const CallSite* site = cursor.pc_is_exact ? nullptr : step.known_site(pc)) {
            return leave_site(step, *site);
        }
        const auto [blob, doubt] = vm_.code.find(cursor.pc_is_exact ? pc : pc - 1);
        if (!blob) {
            return {.ending = ending_for(doubt)};
        }
        return blob->method != 0 ? leave_compiled(step, *blob) : leave_stub(step, *blob);
    }

private:
    Vm& vm_;
    CallSites sites_;
    NameCache::Subscription on_trim_;
};

}  // namespace

const Port kX86_64Port{x86::kX86_64, [](Vm& vm) -> std::unique_ptr<Stepper> {
                           return std::make_unique<X86Stepper>(vm);
                       }};

}  // namespace erecord::jvm
