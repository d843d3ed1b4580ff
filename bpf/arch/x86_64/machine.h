// Sizes and offsets. Valid as C and as C++.
#pragma once

#define PAGE_BYTES 4096ULL
// Leaf functions keep data, and after an epilogue saved registers, below the stack pointer.
#define RED_ZONE_BYTES 128

enum dwarf_register { DWARF_BP = 6, DWARF_SP = 7, DWARF_PC = 16, DWARF_REGISTERS };

// As the kernel saves them, by their DWARF numbers.
#define SAVED_REGISTERS \
    { 15, 14, 13, 12, DWARF_BP, 3, 11, 10, 9, 8, 0, 2, 1, 4, 5 }

#define UCONTEXT_BP 120
#define UCONTEXT_SP 160
#define UCONTEXT_PC 168

// From the thread pointer: the tables of values by pthread key, and of thread-local blocks.
#define GLIBC_FIRST_KEYS 1296
#define GLIBC_NEXT_KEYS 1304
#define MUSL_KEYS 128
#define THREAD_LOCAL_BLOCKS 8
// The list that glibc tells the kernel of, and a copy of the thread pointer.
#define GLIBC_ROBUST_LIST 736
#define GLIBC_THREAD_POINTER 16
