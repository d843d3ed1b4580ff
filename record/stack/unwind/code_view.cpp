#include "record/stack/unwind/code_view.h"

#include <algorithm>

namespace erecord {

const Rule* CodeView::rule_at(uint64_t address) {
    const Mapping* mapping = find(address);
    UnwindTable* rules = mapping ? table(*mapping) : nullptr;
    return rules ? rules->find(mapping->to_file_offset(address)).rule : nullptr;
}

const Rule* CodeView::signal_rule_at(uint64_t address) {
    const Mapping* mapping = find(address);
    UnwindTable* rules = mapping ? table(*mapping) : nullptr;
    return rules ? rules->find_signal_frame(mapping->to_file_offset(address)) : nullptr;
}

std::string_view CodeView::bytes_at(uint64_t address) {
    const Mapping* mapping = find(address);
    if (!mapping) {
        return {};
    }
    if (!mapping->binary->is_anonymous()) {
        UnwindTable* rules = table(*mapping);
        return rules
                   ? rules->code(mapping->to_file_offset(address)).substr(0, mapping->end - address)
                   : std::string_view();
    }
    constexpr uint64_t kReadBytes = 128;
    constexpr uint64_t kEnoughBytes = 32;
    for (const auto& [start, bytes] : jit_code_) {
        if (address >= start && address + kEnoughBytes <= start + bytes.size()) {
            return std::string_view(bytes).substr(address - start);
        }
    }
    if (has_ended()) {
        return {};
    }
    return jit_code_
        .emplace_front(address, host_.read_memory(process_.pid, address,
                                                  std::min(kReadBytes, mapping->end - address)))
        .second;
}

}  // namespace erecord
