// The CPUs that the BPF programs know. Valid as C and as C++.
#pragma once

#if defined(__x86_64__) || defined(BPF_FOR_x86_64)
#include "bpf/arch/x86_64/machine.h"
#ifdef __bpf__
#include "bpf/arch/x86_64/thread_registers.h"
#endif
#elif defined(__aarch64__) || defined(BPF_FOR_aarch64)
#include "bpf/arch/arm64/machine.h"
#ifdef __bpf__
#include "bpf/arch/arm64/thread_registers.h"
#endif
#else
#error "this CPU has no folder in bpf/arch"
#endif

// A call leaves its return address in a register, and not on the stack.
#define HAS_LINK_REGISTER (DWARF_RETURN != DWARF_PC)
// A runtime that makes a thread look as if it had called pushes that register in so many bytes.
#define INJECTED_BYTES 16
