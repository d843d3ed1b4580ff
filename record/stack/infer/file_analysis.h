#pragma once

#include <memory>
#include <vector>

#include "format/elf/elf_view.h"
#include "record/stack/infer/budget.h"
#include "record/stack/unwind/effect.h"
#include "record/stack/unwind/inference.h"

namespace erecord::infer {

// The executable segments, without the data that their sections show at either end.
std::vector<MachineCode> find_texts(const ecap::ElfView& file);

// It reads nothing until it is asked. The arguments must outlive it.
std::unique_ptr<FileInference> open_file(Elf* elf, const Arch& arch, Budget& budget);

}  // namespace erecord::infer
