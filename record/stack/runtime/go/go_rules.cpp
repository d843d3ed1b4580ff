#include "record/stack/runtime/go/go_rules.h"

#include <algorithm>
#include <utility>

#include "record/model/ending.h"
#include "record/stack/runtime/go/detours.h"
#include "record/stack/unwind/registers.h"

namespace erecord::go {
namespace {

// Tables before Go 1.17 have no flags, so what those would tell is listed too.
constexpr std::pair<std::string_view, Role> kRoles[] = {
    {"runtime.goexit", Role::kRoot},
    {"runtime.mstart", Role::kRoot},
    {"runtime.rt0_go", Role::kRoot},
    {"runtime.sigtramp", Role::kSignalHandler},
    {"runtime.sigreturn", Role::kByRegisters},
    {"runtime.sigreturn__sigaction", Role::kByRegisters},
    {"runtime.clone", Role::kByRegisters},
    {"runtime.asyncPreempt", Role::kInjected},
    {"runtime.sigpanic", Role::kInjected},
    {"runtime.sigpanic0", Role::kInjected},
    {"runtime.execute", Role::kDispatch},
    {"runtime.nanotime1", Role::kKeepsFramePointer},
    {"runtime.walltime", Role::kKeepsFramePointer},
    {"runtime.walltime1", Role::kKeepsFramePointer},
    {"runtime.cgocallback", Role::kKeepsFramePointer},
    {"runtime.mcall", Role::kLeavesForGood},
    {"runtime.morestack", Role::kGrows},
    {"runtime.gogo", Role::kResumes},
    {"gogo", Role::kResumes},
    {"runtime.systemstack", Role::kCallsRuntime},
    {"runtime.asmcgocall", Role::kCallsC},
};

Role role_of(const ecap::GoFrameLayout& layout, const Port& port) {
    const auto* known =
        std::ranges::find(kRoles, layout.function, &std::pair<std::string_view, Role>::first);
    if (known != std::end(kRoles)) {
        return known->second;
    }
    if (layout.is_top_frame || std::ranges::count(port.entry_points, layout.function) != 0) {
        return Role::kRoot;
    }
    return layout.writes_stack_pointer ? Role::kKeepsFramePointer : Role::kNone;
}

}  // namespace

std::optional<Row> find_row(const ecap::GoFrameLayout& layout, ecap::ElfAddress address,
                            std::string_view code, const Port& port) {
    Row row{port.sized_frame(port.arch, layout.stack_bytes), ecap::raw(layout.start),
            ecap::raw(layout.end)};
    // Go's calls preserve no other register.
    row.rule.lost = ~register_bit(port.arch.bp);
    switch (const Role role = role_of(layout, port)) {
        case Role::kNone:
        // Go flags this one as a top frame, since its own traceback stops there.
        case Role::kSignalHandler:
            if (port.has_usual_frame && !port.has_usual_frame(code, layout.stack_bytes)) {
                return std::nullopt;
            }
            break;
        case Role::kRoot:
            row.rule = Rule::end(Ending::kComplete);
            break;
        case Role::kByRegisters:
            return std::nullopt;
        case Role::kInjected:
            row.rule.link = Rule::Link::kInterrupt;
            if (port.make_injected) {
                port.make_injected(row.rule);
            }
            break;
        case Role::kDispatch:
            row.rule = with_detour(row.rule, kPastDispatch);
            break;
        default:
            row.start = ecap::raw(address);
            row.end = row.start + 1;
            row.rule = port.switch_rule(port.arch, role, row.rule, code,
                                        row.start - ecap::raw(layout.entry));
    }
    return row;
}

}  // namespace erecord::go
