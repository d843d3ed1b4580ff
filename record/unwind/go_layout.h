#pragma once

#include "bpf/shared.h"

struct Elf;

namespace erecord {

// Where a Go program's threads keep their goroutines. All zero for any other file, and for Go code
// in a shared library.
go_layout find_go_layout(Elf* elf);

}  // namespace erecord
