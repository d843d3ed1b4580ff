#include "record/unwind/go_rules.h"

#include <algorithm>

namespace erecord {
namespace {

// mcall and morestack leave their goroutine for good, as far as this thread is concerned.
constexpr std::string_view kRoots[] = {"runtime.goexit", "runtime.mstart", "runtime.rt0_go",
                                       "runtime.mcall", "runtime.morestack"};
// Named as well as flagged, since tables before Go 1.17 have no flags.
constexpr std::string_view kSwitches[] = {"runtime.systemstack", "runtime.asmcgocall",
                                          "runtime.gogo",        "runtime.nanotime1",
                                          "runtime.walltime",    "runtime.walltime1"};
// The signal handler makes these look called by whatever instruction it interrupted.
constexpr std::string_view kInjected[] = {"runtime.asyncPreempt", "runtime.sigpanic",
                                          "runtime.sigpanic0"};

// Just past the longest `sub $n,%rsp; mov %rbp,n(%rsp); lea n(%rsp),%rbp` of these functions.
constexpr uint64_t kPrologueBytes = 14;

// Whether a function that switches stacks is, at this address, on its own with no frame pointer.
bool is_entering_or_leaving(uint64_t distance, uint32_t stack_bytes, std::string_view code) {
    const bool in_prologue = stack_bytes ? distance < kPrologueBytes : distance == 0;
    const bool frees_frame =
        code.size() > 4 && code.starts_with("\x48\x83\xc4") && code[4] == '\xc3';
    return in_prologue || frees_frame || code.starts_with('\xc3');
}

// Whether `code` is the last byte of the call that runs on the system stack for a goroutine.
bool calls_for_goroutine(std::string_view function, std::string_view code) {
    // asmcgocall has a second call, for a caller that is on the system stack already. After the
    // first it loads its goroutine with mov 0x30(%rsp),%rdi.
    constexpr size_t kReachBytes = 16;
    return (function == "runtime.systemstack" && code.starts_with('\xd7')) ||
           (function == "runtime.asmcgocall" && code.starts_with('\xd0') &&
            code.substr(0, kReachBytes).find("\x48\x8b\x7c\x24\x30") != code.npos);
}

}  // namespace

Row go_row(const ecap::GoFrameLayout& layout, ecap::ElfAddress address, std::string_view code,
           const Abi& abi) {
    const auto is_one_of = [&layout](std::span<const std::string_view> names) {
        return std::ranges::find(names, layout.function) != names.end();
    };
    const bool saves_bp = &abi == &kX86_64 && layout.stack_bytes >= abi.word_bytes;
    Row row{Rule::stack_pointer(abi, layout.stack_bytes, saves_bp), ecap::raw(layout.start),
            ecap::raw(layout.end)};
    if (layout.is_top_frame || is_one_of(kRoots)) {
        row.rule = Rule::end(Ending::kComplete);
    } else if (is_one_of(kInjected)) {
        row.rule.link = Rule::Link::kInterrupt;
    } else if (layout.writes_stack_pointer || is_one_of(kSwitches)) {
        row.start = ecap::raw(address);
        row.end = row.start + 1;
        if (is_entering_or_leaving(row.start - ecap::raw(layout.entry), layout.stack_bytes, code)) {
            return row;
        }
        // Before Go 1.21 these two have no frame.
        if (layout.stack_bytes == 0 && calls_for_goroutine(layout.function, code)) {
            row.rule.link = Rule::Link::kGoroutine;
            return row;
        }
        // These leave the frame pointer on the stack that they came from, if they have one.
        row.rule = saves_bp ? Rule::frame_pointer(abi) : Rule::end(Ending::kStackSwitch);
        row.rule.link = Rule::Link::kStackSwitch;
    }
    return row;
}

}  // namespace erecord
