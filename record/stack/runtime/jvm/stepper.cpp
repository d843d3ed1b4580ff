#include "record/stack/runtime/jvm/stepper.h"

#include "record/stack/runtime/jvm/compiled_frames.h"
#include "record/stack/runtime/jvm/interpreted_frames.h"
#include "record/stack/runtime/jvm/stub_frames.h"

namespace erecord::jvm {

Stepper::Stepper(Vm& vm, const Port& port)
    : vm_(vm),
      port_(port),
      conventions_(port.conventions_of(vm.layout.version)),
      on_trim_(vm.names.on_trim([this] { sites_ = CallSites(); })) {}

OwnFrame Stepper::step(CodeView& code, Cursor& cursor) {
    Step step{vm_, port_, conventions_, sites_, code, cursor};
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

}  // namespace erecord::jvm
