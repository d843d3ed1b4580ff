#include "record/stack/unwind/callers.h"

#include "record/stack/unwind/unwind_table.h"

namespace erecord {
namespace {

bool may_lead_to(CodeView& code, uint64_t target, const UserFrame& callee) {
    const Mapping* mapping = code.find(target);
    if (!mapping) {
        return false;
    }
    const Binary& binary = *callee.mapping->binary;
    const ecap::FileOffset offset = callee.mapping->to_file_offset(callee.address);
    const bool is_same_code = mapping->binary.get() == &binary;
    if (is_same_code &&
        binary.find_inferred(ecap::raw(offset)) == ecap::raw(mapping->to_file_offset(target))) {
        return true;
    }
    // Generated code is patched to jump anywhere.
    if (mapping->binary->is_anonymous()) {
        return true;
    }
    UnwindTable* table = code.table(*mapping);
    return table && table->may_lead_to(mapping->to_file_offset(target),
                                       is_same_code ? std::optional(offset) : std::nullopt);
}

bool is_planted(CodeView& code, const Cursor& caller) {
    return code.signal_rule_at(caller.pc() - 1) || caller.arch.planted_rule(code, caller).rule;
}

}  // namespace

bool could_have_called(CodeView& code, const Cursor& caller, const UserFrame& callee) {
    const uint64_t address = caller.pc();
    const Mapping* mapping = code.find(address - 1);
    UnwindTable* table = code.table(*callee.mapping);
    const ecap::FileOffset offset = callee.mapping->to_file_offset(callee.address);
    if (!mapping || (table && table->knows_caller(offset, address - callee.address))) {
        return mapping != nullptr;
    }
    const std::optional<Call> call = caller.arch.call_before(code, address);
    if (call && (call->target == 0 || may_lead_to(code, call->target, callee))) {
        if (table) {
            table->note_caller(offset, address - callee.address);
        }
        return true;
    }
    // Generated code cannot be read once its process is gone.
    return (mapping->binary->is_anonymous() && code.bytes_at(address - 1).empty()) ||
           is_planted(code, caller);
}

}  // namespace erecord
