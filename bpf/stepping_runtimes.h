// The runtime that steps inside the native walk, and so is part of every event's object. One that
// walks a second stack is an object of its own, and needs no entry.
#pragma once

#include "bpf/runtime/go/go_heap.h"
#include "bpf/runtime/go/go_stacks.h"

#ifdef BPF_FOR_x86_64
#include "bpf/runtime/go/x86_64/goroutine_register.h"
#elif defined(BPF_FOR_aarch64)
#include "bpf/runtime/go/arm64/goroutine_register.h"
#endif
