#pragma once

#include <memory>
#include <vector>

#include "record/process/binary.h"
#include "record/stack/runtime/runtime.h"
#include "record/stack/unwind/arch.h"
#include "record/stack/unwind/unwind_table.h"

namespace erecord {

// The runtimes and CPUs that the recorder knows.
struct Registry {
    std::vector<std::shared_ptr<const Runtime>> runtimes;
    std::vector<const Arch*> architectures;

    static Registry built_in();

    // The names of those that have a BPF object, which is named alike.
    std::vector<std::string> stages() const;

    // Null for one that is not known.
    const Arch* find_arch(uint16_t elf_machine) const;

    // Of an open file. Null for one of an unknown CPU.
    std::unique_ptr<UnwindTable> open_table(Binary& binary, Host& host, Inference& inference) const;
};

// That of the machine which this program was built for.
const Arch& native_arch();

}  // namespace erecord
