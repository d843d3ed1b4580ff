#include "record/stack/lock_places.h"

#include <elf.h>

#include "format/capture/wait_end.h"
#include "format/elf/elf_view.h"
#include "record/process/load_bias.h"

namespace erecord {

void LockPlaces::on_mapping(const Mapping& mapping) {
    const ElfImage* image = mapping.binary->image();
    const std::optional<uint64_t> load_bias = load_bias_of(mapping);
    const ecap::ElfView view(image && load_bias ? image->elf() : nullptr);
    const auto forget = [this](uint64_t start, uint64_t end) {
        for (auto next = variables_.upper_bound(start);
             next != variables_.end() && next->second.start < end;) {
            next = variables_.erase(next);
        }
    };
    forget(mapping.start, mapping.end);
    for (const ecap::ElfSegment& segment : view.segments()) {
        if (segment.type == PT_LOAD && (segment.flags & PF_W) != 0 && load_bias) {
            const uint64_t start = *load_bias + segment.address;
            forget(start, start + segment.memory_size);
            variables_[start + segment.memory_size] = {start, *load_bias, mapping.binary};
        }
    }
}

LockPlaces::Place LockPlaces::find(uint64_t address, bool is_runtime_lock) const {
    static const CodeModule futexes(
        {ecap::ModuleKind::kAnonymous, std::string(ecap::kFutexModule)});
    static const CodeModule runtime_locks(
        {ecap::ModuleKind::kAnonymous, std::string(ecap::kRuntimeLockModule)});
    const auto next = variables_.upper_bound(address);
    if (is_runtime_lock || next == variables_.end() || address < next->second.start) {
        // A lock may have two futexes, which share a word.
        return {{is_runtime_lock ? &runtime_locks : &futexes, address & -sizeof(uint64_t)}};
    }
    const Variables& found = next->second;
    return {{found.binary.get(), (address - found.load_bias) | ecap::kVariableBit}, found.binary};
}

}  // namespace erecord
