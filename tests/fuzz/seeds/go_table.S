// A Go function table in format 1.FORMAT. It describes `main.outer`, whose second half is an
// inlined call of `main.inner`.
#if FORMAT == 2
#define NAMES header
#define VALUES header
#define RECORDS header
#define TREE_SLOT 2
#define INLINE_SLOT 1
#else
#define NAMES names
#define VALUES values
#define RECORDS index
#define TREE_SLOT 3
#define INLINE_SLOT 2
#endif

.macro place address
#if FORMAT < 18
    .quad \address
#else
    .long \address - _start
#endif
.endm

    .text
    .globl _start
_start:
    .fill 16, 1, 0x90
end:

    .section .gopclntab, "a"
    .balign 8
header:
#if FORMAT == 2
    .long 0xfffffffb
#elif FORMAT == 16
    .long 0xfffffffa
#else
    .long 0xfffffff0 + (FORMAT - 18) / 2
#endif
    .byte 0, 0, 1, 8
    .quad 1
#if FORMAT > 2
    .quad 1
#if FORMAT >= 18
    .quad _start
#endif
    .quad names - header, unit_files - header, files - header, values - header, index - header
#endif
index:
    place _start
#if FORMAT < 18
    .quad record - RECORDS
#else
    .long record - RECORDS
#endif
    place end
    .long unit_files - header
    .balign 8
record:
    place _start
    .long names - NAMES, 0, 0, stack - VALUES, file - VALUES, line - VALUES, INLINE_SLOT + 1
#if FORMAT >= 16
    .long 0
#endif
#if FORMAT >= 20
    .long 9
#endif
    .byte 0, 0, 0, TREE_SLOT + 1
    .fill INLINE_SLOT, 4, 0
    .long inlined - VALUES
#if FORMAT < 18
    .balign 8
    .fill TREE_SLOT, 8, 0
    .quad tree
#else
    .fill TREE_SLOT, 4, -1
    .long 0
#endif
tree:
#if FORMAT < 20
    .long -1, 1, 10, inner - NAMES, 0
#else
    .long 0, inner - NAMES, 0, 2
#endif
names:
    .asciz "main.outer"
inner:
    .asciz "main.inner"
unit_files:
#if FORMAT == 2
    .long 2, files - header
#else
    .long -1, 0
#endif
files:
    .asciz "main.go"
values:
    .byte 0
stack:
    .byte 2, 4, 32, 12, 0
file:
    .byte 4, 16, 0
line:
    .byte 22, 8, 13, 8, 0
inlined:
    .byte 0, 8, 2, 8, 0

    .section .noptrdata, "aw"
    .balign 8
    .quad header, names, 0, index
    .fill 18, 8, 0
    .quad _start
    .fill 15, 8, 0
    .quad tree, 0, tree

    .section .note.GNU-stack, ""
