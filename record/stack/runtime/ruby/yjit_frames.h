#pragma once

#include <optional>

#include "record/stack/runtime/elf_functions.h"
#include "record/stack/runtime/ruby/ruby_build.h"
#include "record/stack/runtime/ruby/ruby_port.h"
#include "record/stack/runtime/runtime.h"
#include "record/stack/runtime/target_memory.h"
#include "record/stack/unwind/rule.h"

namespace erecord {

// Leads the native walk through the code that YJIT has compiled in one process. It goes only by
// what an event has brought along, so it also works once the process has ended.
class YjitFrames {
public:
    YjitFrames(const RubyBuild& build, const InstanceContext& context);

    // Without a rule for code that is not YJIT's.
    RuleSpan find_rule(const UserFrame& frame, CodeView& code, const Cursor& cursor);
    // YJIT runs without --yjit-perf, so no perf map will name its code.
    bool are_nameless() const { return are_nameless_; }

private:
    std::optional<RubyContext> sampled_context() const;

    const RubyPort* port_;
    TargetMemory& memory_;
    AddressRange interpreter_;
    // YJIT reserves its memory in one piece, so all between two of its addresses is its own.
    AddressRange known_code_{UINT64_MAX, 0};
    bool are_nameless_ = false;
};

}  // namespace erecord
