#include "record/stack/heap/returns.h"

#include <elf.h>

#include <algorithm>
#include <array>
#include <set>
#include <vector>

#include "record/stack/runtime/elf_functions.h"
#include "record/stack/unwind/effect.h"

namespace erecord {
namespace {

using Flow = Effect::Flow;

constexpr size_t kMostInstructions = 20'000;
constexpr size_t kMostReturns = 48;

Effect effect_at(const ecap::ElfView& elf, const Arch& arch, uint64_t address) {
    return arch.effect_at({address, elf.loaded_at(address)}, address);
}

// After a call that never comes back there is only another function.
bool leaves_function(const ecap::AddressRanges& functions, uint64_t address, uint64_t next) {
    const auto* function = functions.find(address);
    return function && next >= function->end;
}

}  // namespace

bool ReturnFinder::returns_its_argument(const ecap::PltTarget& target) const {
    return std::ranges::any_of(std::array{"memset", "memcpy", "memmove"}, [&](const char* name) {
        return target.name.empty() ? range_of(find_symbol(elf_, name)).start == target.resolver &&
                                         target.resolver != 0
                                   : target.name == name;
    });
}

// Empty for one in another file.
std::optional<uint64_t> ReturnFinder::destination_of(uint64_t target) const {
    const auto* stub = stubs_.find(target);
    if (!stub) {
        return target;
    }
    const auto own = find_export(elf_, stub->value.name);
    return own && own->type == STT_FUNC ? std::optional(own->address) : std::nullopt;
}

std::map<uint64_t, HeapCall> ReturnFinder::find(uint64_t entry) const {
    std::map<uint64_t, HeapCall> returns;
    std::set<uint64_t> seen;
    std::vector<uint64_t> waiting{entry};
    while (!waiting.empty() && seen.size() < kMostInstructions && returns.size() < kMostReturns) {
        const uint64_t address = waiting.back();
        waiting.pop_back();
        if (!seen.insert(address).second || elf_.loaded_at(address).empty()) {
            continue;
        }
        const Effect effect = effect_at(elf_, arch_, address);
        if (effect.flow == Flow::kReturn) {
            returns[address] = HeapCall::kReturn;
        } else if (effect.jumps_directly()) {
            const auto* stub = effect.flow == Flow::kJump ? stubs_.find(effect.target) : nullptr;
            if (stub && returns_its_argument(stub->value)) {
                returns[address] = HeapCall::kReturnOfArgument;
            } else if (const std::optional<uint64_t> next = destination_of(effect.target)) {
                waiting.push_back(*next);
            }
        }
        if (effect.goes_to_next() &&
            !leaves_function(functions_, address, address + effect.length)) {
            waiting.push_back(address + effect.length);
        }
    }
    return returns;
}

bool is_stepped(const ecap::ElfView& elf, const Arch& arch, uint64_t address) {
    const Effect effect = effect_at(elf, arch, address);
    const bool is_push = effect.length <= 2 && effect.move_count == 2;
    const bool is_simple_return = effect.flow == Flow::kReturn && arch.has_link_register();
    return !is_push && !is_simple_return && !effect.jumps_directly();
}

}  // namespace erecord
