// The runtime that keeps request labels of its own. It defines `add_runtime_labels`.
#pragma once

#include "bpf/runtime/go/go_labels.h"

#ifdef BPF_FOR_x86_64
#include "bpf/runtime/go/x86_64/goroutine_register.h"
#elif defined(BPF_FOR_aarch64)
#include "bpf/runtime/go/arm64/goroutine_register.h"
#endif
