#include "record/stack/lock_places.h"

#include <elf.h>

#include <algorithm>

#include "format/base/text.h"
#include "format/capture/wait_end.h"
#include "format/elf/elf_view.h"
#include "record/process/load_bias.h"
#include "record/system/clock.h"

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

// No event tells of that, nor of the data that is then mapped in its place.
bool LockPlaces::was_unloaded(Variables& variables, const Process& process, Host& host) {
    if (variables.binary == process.executable || process.ended_ns != kForever ||
        host.now_ns() < variables.next_check_ns) {
        return false;
    }
    variables.next_check_ns = host.now_ns() + kSecond;
    const auto is_its_own = [&](uint64_t start) {
        return start >= variables.load_bias && start <= variables.start;
    };
    const std::string_view name = ecap::file_name_of(variables.binary->description().path);
    // A process that is exiting shows no mappings at all.
    return std::ranges::none_of(host.find_mappings(process.pid, name), is_its_own) &&
           !host.find_mappings(process.pid, "/").empty();
}

LockPlaces::Place LockPlaces::find(uint64_t address, bool is_runtime_lock, const Process& process,
                                   Host& host) {
    static const CodeModule futexes(
        {ecap::ModuleKind::kAnonymous, std::string(ecap::kFutexModule)});
    static const CodeModule runtime_locks(
        {ecap::ModuleKind::kAnonymous, std::string(ecap::kRuntimeLockModule)});
    const auto next = variables_.upper_bound(address);
    bool is_global = !is_runtime_lock && next != variables_.end() && address >= next->second.start;
    if (is_global && was_unloaded(next->second, process, host)) {
        variables_.erase(next);
        is_global = false;
    }
    if (!is_global) {
        // A lock may have two futexes, which share a word.
        return {{is_runtime_lock ? &runtime_locks : &futexes, address & -sizeof(uint64_t)}};
    }
    const Variables& found = next->second;
    return {{found.binary.get(), (address - found.load_bias) | ecap::kVariableBit}, found.binary};
}

}  // namespace erecord
