#include "format/elf/elf_machine.h"

#include <algorithm>

#include "format/elf/arm64/arm64_linking.h"
#include "format/elf/x86_64/x86_64_linking.h"

namespace ecap {
namespace {

constexpr ElfMachine kMachines[] = {
    {x86_64::kElfNumber,
     x86_64::kRelativeRelocation,
     x86_64::kStubAlignment,
     x86_64::slot_of_stub,
     {x86_64::kThreadOffsetRelocation, x86_64::kThreadDescriptorRelocation,
      x86_64::kThreadModuleRelocation, x86_64::kThreadGapBytes}},
    {arm64::kElfNumber,
     arm64::kRelativeRelocation,
     arm64::kStubAlignment,
     arm64::slot_of_stub,
     {arm64::kThreadOffsetRelocation, arm64::kThreadDescriptorRelocation,
      arm64::kThreadModuleRelocation, arm64::kThreadGapBytes}},
};

}  // namespace

const ElfMachine* machine_of(const ElfView& elf) {
    const auto* found = std::ranges::find(kMachines, elf.machine(), &ElfMachine::elf_number);
    return found != std::end(kMachines) && elf.pointer_size() == 8 ? found : nullptr;
}

}  // namespace ecap
